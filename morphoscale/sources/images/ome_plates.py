"""How an OME-Zarr arranges its images: a plate's wells, fields and acquisitions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from morphoscale.design.wells import join_well
from morphoscale.errors import InputError
from morphoscale.sources.files import File, entries
from morphoscale.sources.images.ome_zarr import Node, multiscale_images
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.wording import some

# Writers give an acquisition's start in seconds or in milliseconds since 1970.
_LATEST_SECOND = 1e11

_Acquisitions = dict[int | None, list[StoredImage]]


def describe(file: File, masks: bool, acquisition: int | None) -> list[StoredImage]:
    """The planes of an image, a well or a plate. With `masks`, labels stand in for images."""
    listing = dict(entries(file.path))
    node = Node(file, 3 if "zarr.json" in listing else 2)
    attributes = node.attributes()
    if "plate" in attributes:
        plate = attributes["plate"]
        found = _plate_images(node, plate, masks, acquisition)
        return _joined(file.path, found, {a["id"]: a for a in plate.get("acquisitions", ())})
    if "well" in attributes or "bioformats2raw.layout" in attributes:
        listed = attributes.get("well", {}).get("images", ())
        if len({image.get("acquisition") for image in listed}) > 1:
            raise InputError(f"{file.path} has several acquisitions. Give the folder of its plate.")
        return [
            image._replace(field=f"#{int(name) + 1}")
            for name, stamp in listing.items()
            if stamp is None and name.isdecimal()
            for image in multiscale_images(node.child(name), masks)
        ]
    return list(multiscale_images(node, masks))


def _plate_images(
    node: Node, plate: dict[str, Any], masks: bool, only: int | None
) -> _Acquisitions:
    found: _Acquisitions = defaultdict(list)
    for entry in plate["wells"]:
        folder, well = node.child(entry["path"]), join_well(*entry["path"].split("/"))
        if well is None:
            raise InputError(
                f"{folder.file.path}: {entry['path']} is not a row and a column of a plate."
            )
        for acquisition, name, field in _fields(folder.attributes()["well"]["images"]):
            if only in (None, acquisition):
                found[acquisition] += [
                    image._replace(plate=plate.get("name") or "", well=well, field=field)
                    for image in multiscale_images(folder.child(name), masks)
                ]
    if only is not None and not found:
        raise InputError(f"input.acquisition is {only}, but {node.file.path} has none of that id.")
    return found


def _fields(listed: Sequence[dict[str, Any]]) -> Iterator[tuple[int | None, str, int]]:
    """Each image's acquisition, path and field. Each acquisition visits the fields in turn."""
    by_acquisition = defaultdict(list)
    for image in listed:
        by_acquisition[image.get("acquisition")].append(image["path"])
    for acquisition, names in by_acquisition.items():
        # Writers number fields from 0 or from 1. A gap in the numbers is kept.
        numbered = len(by_acquisition) == 1 and all(map(str.isdecimal, names))
        for position, name in enumerate(names, 1):
            yield acquisition, name, int(name) + ("0" in names) if numbered else position


def _joined(
    path: str, found: _Acquisitions, stated: Mapping[int | None, dict[str, Any]]
) -> list[StoredImage]:
    """Acquisitions that return to the same wells are one movie, if their times say how."""
    wells = [{image.well for image in images} for images in found.values()]
    if sum(map(len, wells)) == len(set().union(*wells)):
        return [image for images in found.values() for image in images]
    names = some(f'{key} ("{stated.get(key, {}).get("name", "unnamed")}")' for key in found)
    starts = {key: stated.get(key, {}).get("starttime") for key in found}
    if doubt := _obstacle(found, starts):
        raise InputError(
            f"{path} has the acquisitions {names} of the same wells, and {doubt}, so they are not "
            f"read as one movie. Choose one, as in --set input.acquisition={next(iter(found))}."
        )
    note = f"The acquisitions {names} follow each other, and are read as one movie for each field."
    return [i._replace(frame=None, note=note) for part in _timed(found, starts) for i in part]


def _obstacle(found: _Acquisitions, starts: Mapping[int | None, Any]) -> str:
    if len({frozenset((i.channel, i.shape) for i in images) for images in found.values()}) > 1:
        return "their channels or sizes differ"
    fields = defaultdict(set)
    for images in found.values():
        for well, count in {image.well: image.field for image in images}.items():
            fields[well].add(count)
    if any(len(counts) > 1 for counts in fields.values()):
        return "their numbers of fields differ"
    if None in starts.values():
        return "their start times are not given"
    if any(image.frame and not image.interval_min for part in found.values() for image in part):
        return "their intervals are not given"
    times = [[image.hours or 0.0 for image in part] for part in _timed(found, starts)]
    if any(max(before) >= min(after) for before, after in pairwise(times)):
        return "their times overlap"
    return ""


def _timed(found: _Acquisitions, starts: Mapping[int | None, Any]) -> list[list[StoredImage]]:
    """Each acquisition's images, in order of time, with their hours since the first began."""
    first = min(starts.values())
    per_hour = 3.6e6 if first > _LATEST_SECOND else 3600
    return [
        [
            image._replace(
                hours=(starts[key] - first) / per_hour
                + (image.frame or 0) * (image.interval_min or 0) / 60
            )
            for image in found[key]
        ]
        for key in sorted(found, key=starts.__getitem__)
    ]
