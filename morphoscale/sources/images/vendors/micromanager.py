"""Micro-Manager's three ways to save: single files, MMStack and NDTiff."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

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
_STACK = re.compile(r".*_MMStack(_.*)?\.ome\.tif")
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
            *_stacks([file for file in image_files if _STACK.fullmatch(file.name)]),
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


def _single_files(
    image_files: Sequence[File], files: Sequence[File]
) -> Iterator[tuple[StoredImage, str]]:
    metadata_of = nearest((f for f in files if f.name == "metadata.txt"), _read_metadata)
    for file in image_files:
        if not (match := _OLD.fullmatch(file.name) or _NEW.fullmatch(file.name)):
            continue
        name, metadata = match.groupdict(), metadata_of(file.folder) or {}
        summary, frame, z = metadata.get("Summary", {}), int(name["time"]), int(name["z"])
        channel = name["channel"] if "channel" in name else _channel_name(summary, int(name["c"]))
        entry = metadata.get(file.name) or metadata.get(f"FrameKey-{frame}-0-0", {})
        image = StoredImage(file, channel=channel, z=z, frame=frame, moment=str(frame))
        acquisition, _, folder = file.folder.rpartition("/")
        position = entry.get("PositionName") or folder
        image = _at_position(_with_metadata(image, summary, entry), position)
        if not image.well:
            image = image._replace(field=f"{name.get('p', '')} {position}")
        yield image, acquisition


def _read_metadata(file: File) -> dict[str, Any]:
    """The summary and each image's entry. An acquisition that was killed leaves it unfinished."""
    with suppress(json.JSONDecodeError):
        entries = json.loads(decode(read_bytes(file.path, _MAX_METADATA_BYTES)))
        # Version 2 keys an image as Metadata-<position>/<file name>.
        return {re.sub(r"^Metadata-(.*/)?", "", key): value for key, value in entries.items()}
    return {}


def _stacks(files: Sequence[File]) -> Iterator[tuple[StoredImage, str]]:
    """Each file lists its own images, so one that continues a position past 4 GB joins it."""
    several = len({file.name.partition("_MMStack")[0] for file in files}) > 1
    positions: dict[tuple[str, str, int], str] = {}
    # A position's first file has the shortest name, which is free of a part number.
    for file in sorted(files, key=lambda file: (len(file.name), file.name)):
        prefix, _, rest = file.name.removesuffix(".ome.tif").partition("_MMStack")
        with decoding(file.path):
            images = _stack_images(file)
        for number, image in images:
            position = positions.setdefault((file.folder, prefix, number), rest.lstrip("_"))
            image = _at_position(image._replace(plate=prefix if several else ""), position)
            yield image if image.well else image._replace(field=f"#{number}"), file.folder


def _stack_images(file: File) -> list[tuple[int, StoredImage]]:
    """One file's images, each with the number of its position. Position 0 gives the times."""
    with open_file(file.path) as stream:
        header = read_micromanager_metadata(stream, {"Summary", "IndexMap"})
    summary, written = header["Summary"], header["IndexMap"][header["IndexMap"][:, 4] > 0]
    images = []
    with open_tiff(file.path) as tiff:
        base = _with_metadata(first_page(file, tiff), summary, _page_metadata(tiff, 0))
        for page, (c, z, frame, number, _) in enumerate(written[written[:, 4].argsort()].tolist()):
            image = base._replace(hours=None, at=(page,), frame=frame, z=z, moment=str(frame))
            if number == 0 and page < len(tiff.pages):
                image = _with_metadata(image, summary, _page_metadata(tiff, page))
            images.append((number, image._replace(channel=_channel_name(summary, c))))
    return images


def _page_metadata(tiff: TiffFile, page: int) -> dict[str, Any]:
    return dict(tiff.pages[page].aspage().tags.valueof("MicroManagerMetadata") or {})


def _ndtiff(index: File, present: dict[str, File]) -> Iterator[tuple[StoredImage, str]]:
    """The index lists each file's images in the order of its pages."""
    if is_remote(index.path):
        raise InputError(f"{index.path}: NDTiff is read from disk only. Copy the dataset there.")
    pages: Counter[str] = Counter()
    bases: dict[File, StoredImage] = {}
    for axes, name, *_ in read_ndtiff_index(index.path):
        if others := set(axes) - {"time", "channel", "z", "position"}:
            raise InputError(f"{index.path} is not a 2-D movie: it has the axes {sorted(others)}.")
        if file := present.get(f"{index.folder}/{name}".lstrip("/")):
            if file not in bases:
                with decoding(file.path), open_tiff(file.path) as tiff:
                    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
                    first = _with_metadata(first_page(file, tiff), summary, _page_metadata(tiff, 0))
                bases[file] = first._replace(hours=None)
            image = bases[file]._replace(
                at=(pages[name],),
                frame=int(axes.get("time", 0)),
                z=int(axes.get("z", 0)),
                channel=str(axes.get("channel", "")),
            )
            pages[name] += 1
            yield _at_position(image, str(axes.get("position", ""))), index.folder
