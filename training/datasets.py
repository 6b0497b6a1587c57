"""The public sets, and which parts of them the shipped weights may see."""

import csv
from dataclasses import dataclass
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage.draw import ellipse
from skimage.morphology import disk
from skimage.segmentation import expand_labels

from morphoscale.arrays import Bools, Image, Ints, Labels
from morphoscale.segment.averaged import AveragedSegmenter
from morphoscale.segment.network_segmenter import NetworkSegmenter
from morphoscale.segment.prepare import resize
from morphoscale.segment.scores import median_diameter
from morphoscale.segment.stains import cells_around_nuclei, find_nuclei, split_stained
from training.lamellae import with_lamellae
from training.segment_anything import cells_around_cores

INCUCYTE_DIAMETER_PX = 30.0
BINUCLEATE_PX = 13
INCUCYTE_FRAMES = range(11)
INCUCYTE_SEEN, INCUCYTE_UNSEEN = np.s_[:, :910], np.s_[:, 938:]
"""The right third is never trained on. The gap is wider than the stage's jitter."""

CELLPHE_FRAMES = range(1, 151, 10)
CELLAPP_SEEN, CELLAPP_UNSEEN = np.s_[:, :800], np.s_[:, 800:]
QPI_UNSEEN = (2, 9)
SUSPENSION_UNSEEN = range(0, 362, 4)
PROMPTED_SHAPE, PROMPTED_DIAMETER_PX = (512, 512), 70.0
"""The size of the fields that Segment Anything labels, and of their cells."""


@dataclass(frozen=True)
class Field:
    image: Image
    labels: Labels
    known: Bools
    """Where the labels count, in the loss and in the score."""

    @property
    def diameter_px(self) -> float:
        return median_diameter([self.labels]) or 30.0

    def __getitem__(self, region: tuple[slice, slice]) -> "Field":
        return Field(self.image[region], self.labels[region], self.known[region])


def training_fields(data: Path, name: str, weights: Path) -> list[Field]:
    """All of a set that the shipped weights may see. The teacher's `weights` help to label it."""
    teacher = AveragedSegmenter(weights)
    readers = {
        "usiigaci": (usiigaci(data, field) for field in usiigaci_names(data, "train")),
        "incucyte": (incucyte(data, frame, teacher) for frame in INCUCYTE_FRAMES),
        "cellphe": (cellphe(data, frame) for frame in CELLPHE_FRAMES),
        "cellapp": (outlined(data, "cellapp", n)[CELLAPP_SEEN] for n in range(3)),
        "qpi": (qpi(data, n) for n in range(15) if n not in QPI_UNSEEN),
        "suspension": (suspension(data, n) for n in range(362) if n not in SUSPENSION_UNSEEN),
        "a549": (a549(data, n) for n in range(6)),
        "brifiseg": (brifiseg(data, n) for n in range(5)),
    }
    return [field for field in readers[name] if len(np.unique(field.labels)) > 3]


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


def incucyte(data: Path, frame: int, teacher: NetworkSegmenter) -> Field:
    """The two thirds that may be seen: the teacher's outlines, corrected by the nuclear stain.

    The stain's own, rougher cells stand in where it missed a nucleus or joined two that lie apart.
    A cell with no nucleus may only lack the stain, and is not taught either way.
    """
    image = incucyte_plane(data, "P", frame)[INCUCYTE_SEEN]
    nuclei = incucyte_nuclei(data, frame, INCUCYTE_SEEN)
    rough, known = cells_around_nuclei(image, nuclei, INCUCYTE_DIAMETER_PX)
    (found,) = teacher.segment([image], INCUCYTE_DIAMETER_PX)
    holders, bodies = found[tuple(nuclei.T)], found.copy()
    for holder in np.unique(holders):
        held, cell = nuclei[holders == holder], found == holder
        if not holder or np.hypot(*np.ptp(held, axis=0)) >= BINUCLEATE_PX:
            own = np.isin(rough, rough[tuple(held.T)]) & (rough > 0)
            bodies[cell] = np.where(own, found.max() + rough, 0)[cell]
    cells = with_lamellae(image, bodies)
    labels = cells * np.isin(cells, bodies[tuple(nuclei.T)])
    # Texture too faint to outline may still be a lamella, unless it is a cell's halo.
    halo = ndimage.binary_dilation(labels > 0, iterations=3) & (image > np.median(image) + 3)
    return Field(image, labels, (labels > 0) | ((known | halo) & (cells == 0)))


def cellphe(data: Path, frame: int) -> Field:
    """The vendor's outlines. It leaves some cells out, so bright ground is not taught."""
    name = f"05062019_B3_3_Phase-{frame:04}.tif"
    image = iio.imread(data / "cellphe" / "images" / name)
    labels = iio.imread(data / "cellphe" / "masks" / name).astype(np.uint32)
    missed = ndimage.binary_opening((image > 30) & (labels == 0), disk(3))
    return Field(image, labels, ~ndimage.binary_dilation(missed, disk(6)) | (labels > 0))


def plane(data: Path, name: str, kind: str, number: int) -> Image:
    """One of the `images`, `masks`, `nuclei` or `stains` of a set in `microscopes`."""
    return iio.imread(data / "microscopes" / name / kind / f"{number:03}.png")


def outlined(data: Path, name: str, number: int) -> Field:
    labels = plane(data, name, "masks", number).astype(np.uint32)
    return Field(plane(data, name, "images", number), labels, np.ones(labels.shape, bool))


def qpi(data: Path, number: int) -> Field:
    """The gaps that the source leaves between touching cells are closed."""
    field = outlined(data, "qpi", number)
    inside = ndimage.binary_closing(field.labels > 0, np.ones((3, 3))) | (field.labels > 0)
    return Field(field.image, expand_labels(field.labels, 2) * inside, field.known)


def suspension(data: Path, number: int) -> Field:
    """The cells are round, so each is the ellipse that fills its box."""
    image = plane(data, "suspension", "images", number)
    labels = np.zeros(image.shape, np.uint32)
    with (data / "microscopes" / "suspension" / "boxes" / f"{number:03}.csv").open() as table:
        for label, row in enumerate(csv.DictReader(table), start=1):
            first, last = np.array([[row["top"], row["left"]], [row["bottom"], row["right"]]], int)
            labels[ellipse(*(first + last - 1) / 2, *(last - first) / 2, image.shape)] = label
    return Field(image, labels, np.ones(image.shape, bool))


def a549(data: Path, number: int) -> Field:
    """Model-labelled from a stain of the cells' thick middles. The left edge is black."""
    image, stain = (
        resize(plane(data, "a549", kind, number)[:, -1130:].astype(np.float32), PROMPTED_SHAPE)
        for kind in ("images", "stains")
    )
    cores = split_stained(stain / 255, 0.5, 40).astype(np.uint32)
    return Field(image, *cells_around_cores(image, cores, PROMPTED_DIAMETER_PX))


def brifiseg(data: Path, number: int) -> Field:
    """Model-labelled from the nuclei."""
    image, nuclei = (plane(data, "brifiseg", kind, number) for kind in ("images", "nuclei"))
    return Field(image, *cells_around_cores(image, nuclei.astype(np.uint32), PROMPTED_DIAMETER_PX))
