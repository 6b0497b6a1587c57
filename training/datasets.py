"""The three public sets, and which parts of them the shipped weights may see."""

import csv
from dataclasses import dataclass
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage.morphology import disk

from morphoscale.arrays import Bools, Image, Ints, Labels
from morphoscale.segment.scores import median_diameter
from morphoscale.segment.stains import cells_around_nuclei, find_nuclei

VALIDATION_FIELDS = ("set04", "set21", "set24", "set35", "set43", "set48")
"""Usiigaci fields of the train split that overlap no other. Constants are chosen on these."""

INCUCYTE_DIAMETER_PX = 30.0
INCUCYTE_FRAMES = range(11)
INCUCYTE_SEEN, INCUCYTE_UNSEEN = np.s_[:, :910], np.s_[:, 938:]
"""The right third is never trained on. The gap is wider than the stage's jitter."""

CELLPHE_FRAMES = range(1, 151, 5)


@dataclass(frozen=True)
class Field:
    image: Image
    labels: Labels
    known: Bools
    """Where the labels count, in the loss and in the score."""

    @property
    def diameter_px(self) -> float:
        return median_diameter([self.labels]) or 30.0


def usiigaci_names(data: Path, split: str) -> list[str]:
    with (data / "usiigaci" / "fields.csv").open() as table:
        return [row["name"] for row in csv.DictReader(table) if row["split"] == split]


def usiigaci(data: Path, name: str) -> Field:
    image = iio.imread(data / "usiigaci" / "images" / f"{name}.png")
    labels = iio.imread(data / "usiigaci" / "masks" / f"{name}.png").astype(np.uint32)
    near_round = ndimage.binary_dilation(bright_round_cells(image, labels), disk(8))
    return Field(image, labels, ~near_round | (labels > 0))


def bright_round_cells(image: Image, labels: Labels) -> Bools:
    """The one rule for the cells that Usiigaci's authors did not outline.

    Outside their outlines: whatever is brighter than 1.45 times the median, with its holes
    filled, and wide enough to hold a disc of 13 px.
    """
    bright = ndimage.gaussian_filter(image.astype(np.float32), 1) > 1.45 * np.median(image)
    filled = ndimage.binary_fill_holes(bright & (labels == 0)) & (labels == 0)
    round_cells: Bools = ndimage.binary_opening(filled, disk(6))
    return round_cells


def incucyte_plane(data: Path, channel: str, frame: int) -> Image:
    name = f"HC01501_{channel}_B2_1_00d{frame // 2:02}h{frame % 2 * 30:02}m.tif"
    return iio.imread(data / "incucyte" / "XX00001" / "B2" / "field_1" / name)


def incucyte_nuclei(data: Path, frame: int, region: tuple[slice, slice]) -> Ints:
    return find_nuclei(incucyte_plane(data, "R", frame)[region], INCUCYTE_DIAMETER_PX)


def incucyte(data: Path, frame: int) -> Field:
    """The two thirds that may be seen, model-labelled from the nuclear stain."""
    image = incucyte_plane(data, "P", frame)[INCUCYTE_SEEN]
    nuclei = incucyte_nuclei(data, frame, INCUCYTE_SEEN)
    return Field(image, *cells_around_nuclei(image, nuclei, INCUCYTE_DIAMETER_PX))


def cellphe(data: Path, frame: int) -> Field:
    """The vendor's outlines. It leaves some cells out, so bright ground is not taught."""
    name = f"05062019_B3_3_Phase-{frame:04}.tif"
    image = iio.imread(data / "cellphe" / "images" / name)
    labels = iio.imread(data / "cellphe" / "masks" / name).astype(np.uint32)
    missed = ndimage.binary_opening((image > 30) & (labels == 0), disk(3))
    return Field(image, labels, ~ndimage.binary_dilation(missed, disk(6)) | (labels > 0))
