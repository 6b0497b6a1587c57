"""Yokogawa CV7000 and CV8000 measurements."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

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
    r"(?:(?P<plate>.*)_)?(?P<well>[A-Z]{1,2}\d\d)_T(?P<time>\d+)F(?P<field>\d+)L\d+A\d+"
    r"Z(?P<z>\d+)C(?P<channel>\d+)\.(?i:tiff?|png)"
)


def yokogawa_images(
    image_files: Sequence[File], files: Sequence[File], _: InputSettings
) -> list[StoredImage]:
    """`<plate>_D08_T0001F001L01A01Z01C01.tif`, with times from the .mlf and sizes from the .mrf."""
    records_of = nearest((f for f in files if f.suffix == ".mlf"), _read_records)
    sizes_of = nearest((f for f in files if f.suffix == ".mrf"), _read_pixel_sizes)
    found, planned = [], []
    for file in image_files:
        if (name := _NAME.fullmatch(file.name)) and (well := parse_well(name["well"])):
            hours, n_frames = records_of(file.folder) or ({}, 0)
            image = StoredImage(
                file,
                plate=name["plate"] or "",
                well=well,
                field=int(name["field"]),
                channel=f"C{name['channel']}",
                z=int(name["z"]),
                frame=max(0, int(name["time"]) - 1),
                hours=hours.get(file.name),
                moment=name["time"],
                pixel_size_um=(sizes_of(file.folder) or {}).get(int(name["channel"])),
            )
            found.append((image, file.folder))
            planned.append(n_frames)
    return with_planned_end(on_plates(found), planned)


def _read_records(file: File) -> tuple[dict[str, float | None], int]:
    """When each image was taken, and the number of time points, failed ones included."""
    hours, n_frames = {}, 0
    for _, element in elements(file, "MeasurementRecord"):
        record = _attributes(element)
        n_frames = max(n_frames, int(record.get("TimePoint", 0)))
        if record.get("Type") == "IMG":
            hours[(element.text or "").strip()] = iso_hours(record.get("Time"))
    return hours, n_frames


def _read_pixel_sizes(file: File) -> dict[int, float | None]:
    channels = (_attributes(element) for _, element in elements(file, "MeasurementChannel"))
    return {
        int(c["Ch"]): pixel_size_um(float(c["HorizontalPixelDimension"]), "um") for c in channels
    }


def _attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
