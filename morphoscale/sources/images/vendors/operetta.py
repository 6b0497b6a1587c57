"""Operetta and Opera Phenix exports from Harmony."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from morphoscale.design.wells import parse_well
from morphoscale.sources.files import File
from morphoscale.sources.images.stored_image import StoredImage, pixel_size_um
from morphoscale.sources.images.vendors.companions import (
    elements,
    iso_hours,
    nearest,
    on_plates,
    with_planned_end,
)
from morphoscale.sources.settings import InputSettings

_NAME = re.compile(
    r"(?P<well>r\d+c\d+)f(?P<field>\d+)p(?P<z>\d+)-ch(?P<channel>\d+)(?:sk|t)(?P<time>\d+)"
    r"(?:fk\d+)?(?:fl\d+)?\.(?:tiff?|png)",
    re.IGNORECASE,
)
_INDEX = re.compile(r"index(\.idx|\.ref)?\.xml", re.IGNORECASE)
_IMAGE_FOLDERS = re.compile(r"(^|/)(images|index)(/r\d+c\d+)?$|(^|/)r\d+c\d+$", re.IGNORECASE)


class _Index(NamedTuple):
    plate: str
    channels: dict[int, str]
    hours: dict[str, float | None]
    """By file name."""
    pixel_size_um: float | None
    n_frames: int


def operetta_images(
    image_files: Sequence[File], files: Sequence[File], _: InputSettings
) -> list[StoredImage]:
    """`r01c01f01p01-ch1sk1fk1fl1.tiff`, with the index beside the images or above their folders."""
    indexes = (_in_acquisition(file) for file in files if _INDEX.fullmatch(file.name))
    index_of = nearest(indexes, _read_index)
    found, planned = [], []
    for file in image_files:
        if (name := _NAME.fullmatch(file.name)) and (well := parse_well(name["well"])):
            index = index_of(file.folder) or _Index("", {}, {}, None, 0)
            channel = int(name["channel"])
            image = StoredImage(
                file,
                plate=index.plate,
                well=well,
                field=int(name["field"]),
                channel=index.channels.get(channel, f"ch{channel}"),
                z=int(name["z"]),
                frame=max(0, int(name["time"]) - 1),
                hours=index.hours.get(file.name),
                moment=name["time"],
                pixel_size_um=index.pixel_size_um,
            )
            found.append((image, _IMAGE_FOLDERS.sub("", file.folder)))
            planned.append(index.n_frames)
    return with_planned_end(on_plates(found), planned)


def _in_acquisition(file: File) -> File:
    """The index as if it lay in the acquisition's own folder."""
    return file._replace(relative=f"{_IMAGE_FOLDERS.sub('', file.folder)}/{file.name}".lstrip("/"))


def _read_index(file: File) -> _Index:
    plate, size = "", None
    channels, hours, timepoints = {}, {}, set()
    # Newer Harmony moves what a channel's images share from each Image to one Entry.
    for tag, element in elements(file, "Plate", "Entry", "Image"):
        text = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in element}
        if tag == "Plate":
            plate = text.get("PlateID") or text.get("Name", "")
        if text.get("ChannelName"):
            channels[int(text.get("ChannelID") or element.attrib["ChannelID"])] = text[
                "ChannelName"
            ]
        if text.get("ImageResolutionX"):
            size = pixel_size_um(float(text["ImageResolutionX"]), "m")
        if text.get("TimepointID"):
            timepoints.add(int(text["TimepointID"]))
        if text.get("URL"):
            offset = text.get("MeasurementTimeOffset")
            taken = iso_hours(text.get("AbsTime")) or (float(offset) / 3600 if offset else None)
            hours[re.split(r"[/\\]", text["URL"])[-1]] = taken
    names = list(channels.values())
    distinct = {number: name for number, name in channels.items() if names.count(name) == 1}
    n_frames = max(timepoints) - min(timepoints) + 1 if timepoints else 0
    return _Index(plate, distinct, hours, size, n_frames)
