"""Finding from a sample of masks how their values give cells, or that they do not."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from morphoscale.arrays import Labels
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.paths import suffix_of
from morphoscale.sources.images.continuity import OVERRIDE
from morphoscale.sources.images.formats import LOSSY
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.label_images import Region, is_grainy, pieces_of, regions
from morphoscale.sources.images.planes import PlaneReader, spread
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import some

_FIELDS, _FRAMES = 4, 3
# One cell may fall into a few pieces. More pieces of one value are cells never told apart.
_MAX_PIECES = 4
_MAX_CLASSES = 8
_CLUMP_CELLS, _CLUMP_SHARE = 3, 0.3
"""Pieces of this many times the median area are clumps, and may hold this share of all."""
_BLUR, _BLURRED_SHARE = 48, 0.1
"""A blurred binary mask has at most this share of pixels further than this from 0 and 255."""

_Sample = Mapping[Plane, Labels]


class Meaning(NamedTuple):
    """As it is by default, each value other than 0 is a cell."""

    cell_values: tuple[int, ...] = ()
    background: int = 0
    note: str = ""

    def of(self, plane: Plane) -> Plane:
        if not (self.cell_values or self.background):
            return plane
        stamp = f"{plane.stamp}|{crc32(repr(self.cell_values).encode())}|{self.background}"
        return replace(plane, cell_values=self.cell_values, background=self.background, stamp=stamp)


def sample_masks(masks: Sequence[Mapping[int, Plane]]) -> _Sample:
    """A few masks of a few fields, as they are stored."""
    sample = {}
    with PlaneReader() as reader:
        for planes in spread(masks, _FIELDS):
            for plane in spread(list(planes.values()), _FRAMES):
                with suppress(UnreadableImageError):
                    sample[plane] = reader.labels(plane)
    return sample


def find_meaning(sample: _Sample, settings: InputSettings) -> Meaning:
    """How the masks give cells. Sound labels are left as they are."""
    if settings.cell_values:
        if sample and not any(
            np.isin(each, settings.cell_values).any() for each in sample.values()
        ):
            raise InputError(
                f"input.cell_values is {some(settings.cell_values)}, but {next(iter(sample)).name} "
                f"has only {some(np.unique(next(iter(sample.values()))))}."
            )
        return _classes(settings.cell_values, f"the value {some(settings.cell_values)}")
    sample = {plane: labels for plane, labels in sample.items() if labels.min() < labels.max()}
    if not (sample and settings.check_content):
        return Meaning()
    values = np.unique(np.concatenate([np.unique(labels) for labels in sample.values()])).tolist()
    if len(values) == 2:
        return _binary(sample, values[:1], values[1:])
    background = _background(sample)
    faults = (f"{p.name} {fault}" for p in sample if (fault := _fault(p, sample[p], background)))
    if (first_fault := next(faults, None)) is None:
        note = f"The masks' background is {background}, not 0." if background else ""
        return Meaning(background=background, note=note)
    if len(values) > _MAX_CLASSES and all(map(_is_blurred_binary, sample.values())):
        return _binary(sample, range(128), range(128, 256))
    remedy = "Save masks as TIFF or PNG, with 0 for background and a whole number for each cell."
    if len(values) <= _MAX_CLASSES:
        remedy = f"If its values ({some(values, _MAX_CLASSES)}) are classes, {_name_cells(values)}"
    raise InputError(f"{first_fault}. {remedy} To keep its values as labels: {OVERRIDE}.")


def _classes(values: Sequence[int], words: str) -> Meaning:
    return Meaning(
        tuple(values),
        note=f"The masks hold classes, not cells: each connected piece of {words} is a cell, so "
        "cells that touch are one.",
    )


def _name_cells(values: Sequence[int]) -> str:
    return f"name those of the cells, as in --set input.cell_values={values[-1]}."


def _binary(sample: _Sample, dark: Sequence[int], bright: Sequence[int]) -> Meaning:
    """The background is the class that reaches across the frame, whichever value it has."""
    masks = [labels >= bright[0] for labels in sample.values()]
    found = [regions(mask.astype(np.uint32)) for mask in masks if mask.min() < mask.max()]
    reach = [sum(pair[side].edges for pair in found) for side in (0, 1)]
    if dark == [0] and reach[1] <= reach[0] and all(len(pair[1].areas) == 1 for pair in found):
        return Meaning()  # the label of a single cell
    name, is_bright = next(iter(sample)).name, reach[1] < reach[0]
    remedy = f"Give each cell its own number, or {_name_cells(bright)}"
    if len(bright) > 1:
        remedy = "Save the masks as TIFF or PNG, with a number for each cell."
    if reach[0] == reach[1]:
        raise InputError(f"{name} is a binary mask, and either value could be the cells. {remedy}")
    areas = np.concatenate([np.bincount(pieces_of(m == is_bright).ravel())[1:] for m in masks])
    if areas[areas > _CLUMP_CELLS * np.median(areas)].sum() > _CLUMP_SHARE * areas.sum():
        raise InputError(
            f"{name} is a binary mask in which many cells touch, so they would be measured as "
            f"clumps. {remedy}"
        )
    cells = bright if is_bright else dark
    shade = "white" if is_bright else "black"
    return _classes(cells, f"the value {cells[0]}" if len(cells) == 1 else shade)


def _is_blurred_binary(labels: Labels) -> bool:
    """JPEG and resizing leave greys along the edges."""
    between = np.mean((labels > _BLUR) & (labels < 255 - _BLUR))
    extreme = min(np.mean(labels <= _BLUR), np.mean(labels >= 255 - _BLUR))
    return bool(labels.max() <= 255 and between < min(_BLURRED_SHARE, extreme / 2))


def _background(sample: _Sample) -> int:
    """0, unless no mask has it and the same other value surrounds the cells in all."""
    if any(labels.min() == 0 or is_grainy(labels) for labels in sample.values()):
        return 0
    around = [{r.value for r in regions(labels) if r.edges == 2} for labels in sample.values()]
    return min(set.intersection(*around), default=0)


def _fault(plane: Plane, labels: Labels, background: int) -> str:
    """Why the values are not one for each cell, if they are not."""
    if suffix_of(plane.slices[0].path) in LOSSY:
        return "is compressed with loss, which changes its labels"
    if is_grainy(labels, background):
        return "looks like a picture, not a mask"
    cells = [region for region in regions(labels) if region.value != background]
    if len(cells) == 1:
        is_binary = len(cells[0].areas) > _MAX_PIECES and not cells[0].is_whole
        return (
            f"is binary, unlike other masks: every cell has the value {cells[0].value}" * is_binary
        )
    if around := [
        region for region in cells if region.edges == 2 and _share([region], cells) > 0.5
    ]:
        return f"has a label, {around[0].value}, that reaches all four edges like a background"
    broken = [region for region in cells if not region.is_whole]
    if _share(broken, cells) > 0.5:
        worst = max(broken, key=lambda region: len(region.areas))
        return f"does not give each cell a value: {worst.value} is in {len(worst.areas)} pieces"
    return ""


def _share(part: Sequence[Region], cells: Sequence[Region]) -> float:
    return sum(region.area for region in part) / max(1, sum(region.area for region in cells))
