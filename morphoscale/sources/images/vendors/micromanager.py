"""Micro-Manager's three ways to save: single files, MMStack and NDTiff."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json
from tifffile import TiffFile, read_micromanager_metadata, read_ndtiff_index

from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.paths import is_remote
from morphoscale.sources.files import File, open_file, read_bytes
from morphoscale.sources.images.damage import decoding
from morphoscale.sources.images.stored_image import StoredImage, minutes, pixel_size_um
from morphoscale.sources.images.tiff import first_page, open_tiff
from morphoscale.sources.images.vendors.companions import nearest, on_plates
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import decode

_OLD = re.compile(r"img_(?P<time>\d{4,})_(?P<channel>.*)_(?P<z>\d{3})\.tif")
_NEW = re.compile(r"img_channel(?P<c>\d+)_position(?P<p>\d+)_time(?P<time>\d+)_z(?P<z>\d+)\.tif")
_STACK = re.compile(r"(?:(?P<prefix>.*)_)?MMStack(?:_(?P<position>.*))?\.ome\.tif")
_SITE = re.compile(r"(?P<well>[A-Z]{1,2}\d+)-Site_(?P<site>\d+)")
_MAX_METADATA_BYTES = 2**30


def micromanager_images(
    image_files: Sequence[File], files: Sequence[File], _: InputSettings
) -> list[StoredImage]:
    """Only a position named like `B2-Site_0` gives a well. The others are fields of A01."""
    present = {file.relative: file for file in image_files}
    return on_plates(
        [
            *_single_files(image_files, files),
            *_stacks(image_files),
            *(
                f
                for index in files
                if index.name == "NDTiff.index"
                for f in _ndtiff(index, present)
            ),
        ]
    )


def _at_position(image: StoredImage, position: str) -> StoredImage:
    if (site := _SITE.fullmatch(position)) and (well := parse_well(site["well"])):
        return image._replace(well=well, field=int(site["site"]) + 1)
    return image._replace(field=position)


def _with_metadata(
    image: StoredImage, summary: dict[str, Any], entry: dict[str, Any]
) -> StoredImage:
    elapsed = entry.get("ElapsedTime-ms")
    size = entry.get("PixelSizeUm") or summary.get("PixelSize_um") or 0
    return image._replace(
        hours=None if elapsed is None else float(elapsed) / 3.6e6,
        interval_min=minutes(float(summary.get("Interval_ms") or 0), "ms") or None,
        pixel_size_um=pixel_size_um(float(size), "um"),
    )


def _channel_name(summary: dict[str, Any], number: int) -> str:
    names = summary.get("ChNames") or []
    return str(names[number]) if number < len(names) else f"channel{number}"


def _position_name(summary: dict[str, Any], image: dict[str, Any], number: int) -> str:
    """The label of a position, from one of its images or from version 2's or 1.4's summary."""
    listed = summary.get("StagePositions") or summary.get("InitialPositionList") or []
    label = listed[number].get("Label") if number < len(listed) else ""
    return str(image.get("PositionName") or label or "")


def _single_files(
    image_files: Sequence[File], files: Sequence[File]
) -> Iterator[tuple[StoredImage, str]]:
    metadata_of = nearest((f for f in files if f.name == "metadata.txt"), _read_metadata)
    positions: dict[tuple[str, str], str] = {}
    for file in image_files:
        if not (match := _OLD.fullmatch(file.name) or _NEW.fullmatch(file.name)):
            continue
        name, (metadata, note) = match.groupdict(), metadata_of(file.folder) or ({}, "")
        summary, frame, z = metadata.get("Summary", {}), int(name["time"]), int(name["z"])
        channel = name["channel"] if "channel" in name else _channel_name(summary, int(name["c"]))
        entry = metadata.get(file.name) or metadata.get(f"FrameKey-{frame}-0-0", {})
        image = StoredImage(file, channel=channel, z=z, frame=frame, moment=str(frame), note=note)
        acquisition, _, folder = file.folder.rpartition("/")
        # The first image speaks for its position, since the last ones may have no entry.
        number = name.get("p", "")
        position = positions.setdefault((file.folder, number), entry.get("PositionName") or folder)
        image = _at_position(_with_metadata(image, summary, entry), position)
        yield image if image.well else image._replace(field=f"{number} {position}"), acquisition


def _read_metadata(file: File) -> tuple[dict[str, Any], str]:
    """The summary and each image's entry, with a note if the acquisition was killed."""
    text = decode(read_bytes(file.path, _MAX_METADATA_BYTES)).rstrip("\0")
    try:
        entries, note = json.loads(text), ""
    except json.JSONDecodeError:
        entries = from_json(text or "{", allow_partial=True)
        note = "Micro-Manager's metadata.txt is unfinished, and is read as far as it goes."
        if len(entries) > 1:
            entries.popitem()  # its last number may be cut short
    # Version 2 keys an image as Metadata-<position>/<file name>.
    return {re.sub(r"^Metadata-(.*/)?", "", key): value for key, value in entries.items()}, note


def _stacks(files: Sequence[File]) -> Iterator[tuple[StoredImage, str]]:
    """Each file lists its own images, so one that continues a position past 4 GB joins it."""
    names = {f: match.groupdict(default="") for f in files if (match := _STACK.fullmatch(f.name))}
    several = len({name["prefix"] for name in names.values()}) > 1
    positions: dict[tuple[str, str, int], str] = {}
    # A position's first file has the shortest name, which is free of a part number.
    for file in sorted(names, key=lambda file: (len(file.name), file.name)):
        prefix = names[file]["prefix"]
        with decoding(file.path):
            images, labels = _stack_images(file)
        for number, image in images:
            label = labels[number] or names[file]["position"]
            position = positions.setdefault((file.folder, prefix, number), label)
            image = _at_position(image._replace(plate=prefix if several else ""), position)
            yield image if image.well else image._replace(field=f"#{number}"), file.folder


def _stack_images(file: File) -> tuple[list[tuple[int, StoredImage]], dict[int, str]]:
    """One file's images, each with the number of its position, and the positions' labels."""
    with open_file(file.path) as stream:
        header = read_micromanager_metadata(stream, {"Summary", "IndexMap"})
    summary, written = header["Summary"], header["IndexMap"][header["IndexMap"][:, 4] > 0]
    images, labels = [], {}
    with open_tiff(file.path) as tiff:
        base = _with_metadata(first_page(file, tiff), summary, _page_metadata(tiff, 0))
        for page, (c, z, frame, number, _) in enumerate(written[written[:, 4].argsort()].tolist()):
            image = base._replace(hours=None, at=(page,), frame=frame, z=z, moment=str(frame))
            if number not in labels:
                labels[number] = _position_name(summary, _page_metadata(tiff, page), number)
            if number == 0 and (entry := _page_metadata(tiff, page)):  # it gives the times
                image = _with_metadata(image, summary, entry)
            images.append((number, image._replace(channel=_channel_name(summary, c))))
    return images, labels


def _page_metadata(tiff: TiffFile, page: int) -> dict[str, Any]:
    if page >= len(tiff.pages):
        return {}
    return dict(tiff.pages[page].aspage().tags.valueof("MicroManagerMetadata") or {})


def _ndtiff(index: File, present: dict[str, File]) -> Iterator[tuple[StoredImage, str]]:
    """The index lists each file's images in the order of its pages."""
    if is_remote(index.path):
        raise InputError(f"{index.path}: NDTiff is read from disk only. Copy the dataset there.")
    pages = defaultdict(list)
    for axes, name, *_ in read_ndtiff_index(index.path):
        if others := set(axes) - {"time", "channel", "z", "position"}:
            raise InputError(f"{index.path} is not a 2-D movie: it has the axes {sorted(others)}.")
        pages[name].append(axes)
    for name, listed in pages.items():
        if file := present.get(f"{index.folder}/{name}".lstrip("/")):
            with decoding(file.path):
                images = _ndtiff_images(file, listed)
            yield from ((image, index.folder) for image in images)


def _ndtiff_images(file: File, pages: Sequence[dict[str, Any]]) -> list[StoredImage]:
    """Pycro-Manager gives channels and positions by name, and Micro-Manager by number."""
    images, labels = [], {}
    with open_tiff(file.path) as tiff:
        summary = (tiff.micromanager_metadata or {}).get("Summary", {})
        base = _with_metadata(first_page(file, tiff), summary, _page_metadata(tiff, 0))
        for page, axes in enumerate(pages):
            channel, position = axes.get("channel", ""), axes.get("position", "")
            if isinstance(position, int) and position not in labels:
                labels[position] = _position_name(summary, _page_metadata(tiff, page), position)
            is_named = isinstance(channel, int) and summary.get("ChNames")
            image = base._replace(
                hours=None,
                at=(page,),
                frame=int(axes.get("time", 0)),
                z=int(axes.get("z", 0)),
                channel=_channel_name(summary, channel) if is_named else str(channel),
            )
            image = _at_position(image, labels.get(position) or str(position))
            images.append(image if image.well else image._replace(field=str(position)))
    return images
