"""Public movies with known lineages, as label images whose labels say nothing."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import PIL.Image
import tifffile
from skimage import draw

from morphoscale.arrays import Floats, Image, Labels

Cell = tuple[int, int]
"""Frame and label."""
Links = dict[Cell, Cell]
"""Each cell's parent in the frame just before."""

DISC_RADIUS_PX = 5
INCUCYTE_STEPS = np.array(
    [[10, 13, -11, 4, 15, -19, 9, 1, 5, -22], [1, -1, 4, -11, 9, -4, -5, 2, 3, 1]]
).T
"""The (dy, dx) that moves each Incucyte frame onto the one before, known to about 1 px."""


@dataclass(frozen=True)
class Movie:
    """Label images, drawn on demand because some movies would not fit in memory."""

    frames: int
    labels: Callable[[int], Labels]
    truth: Links

    def __iter__(self) -> Iterator[Labels]:
        return map(self.labels, range(self.frames))

    def thinned(self, every: int) -> "Movie":
        """As if it had been filmed at a longer interval."""
        truth = {}
        for frame, label in (cell for cell in self.truth if cell[0] % every == 0):
            ancestor: Cell | None = frame, label
            for _ in range(every):
                ancestor = ancestor and self.truth.get(ancestor)
            if ancestor:
                truth[frame // every, label] = frame // every - 1, ancestor[1]
        return Movie(-(-self.frames // every), lambda t: self.labels(t * every), truth)


def data_folder() -> Path:
    return Path(os.environ["MORPHOSCALE_DATA"])


def read_images(pattern: str) -> list[Image]:
    return [tifffile.imread(path) for path in sorted(data_folder().glob(pattern))]


def hacat() -> tuple[list[Image], pd.DataFrame]:
    """The phase-contrast frames, and the `frame`, `y` and `x` of each division."""
    folder = data_folder() / "microscopes/hacat_movie"
    images = [np.array(PIL.Image.open(path)) for path in sorted(folder.glob("images/*.png"))]
    return images, pd.read_csv(folder / "divisions.csv")


def epidermis() -> Movie:
    """A confluent sheet."""
    stack = tifffile.imread(data_folder() / "epidermis/labels.tif")
    present = [set(np.unique(labels).tolist()) - {0} for labels in stack]
    return _shuffled(present, lambda t: stack[t], _follow(present, _mothers("epidermis")))


def cellphe() -> Movie:
    """Sparse cells at short intervals. The vendor's tracks hold no divisions."""
    stack = read_images("cellphe/masks/*.tif")
    present = [set(np.unique(labels).tolist()) - {0} for labels in stack]
    return _shuffled(present, lambda t: stack[t], _follow(present, {}))


def c2c12(every: int = 1) -> Movie:
    """Annotated points, drawn as discs."""
    table = pd.read_csv(data_folder() / "c2c12/points.csv")
    frames = [points for _, points in table.groupby("frame")][::every]
    present = [set(points["track"]) for points in frames]

    def labels(t: int) -> Labels:
        return discs(frames[t][["y", "x"]].to_numpy(), frames[t]["track"].tolist(), (1040, 1392))

    return _shuffled(present, labels, _follow(present, _mothers("c2c12")))


def ecoli() -> Movie:
    """Rods in growing colonies, from TrackMate's outlines and links."""
    root = ElementTree.parse(next(data_folder().glob("ecoli/*.xml"))).getroot()
    image = next(root.iter("ImageData")).attrib
    stack = np.zeros([int(image[side]) for side in ("nframes", "height", "width")], np.uint32)
    frame_of = {}
    for spot in root.iter("Spot"):
        label, t = int(spot.attrib["ID"]), int(spot.attrib["FRAME"])
        centre = [float(spot.attrib[f"POSITION_{axis}"]) for axis in "XY"]
        outline = np.array((spot.text or "").split(), float).reshape(-1, 2) + centre
        x, y = outline.T / float(image["pixelwidth"])
        stack[t][draw.polygon(y, x, stack.shape[1:])] = label
        frame_of[label] = t
    truth = {}
    for edge in root.iter("Edge"):
        ends = (int(edge.attrib[f"SPOT_{end}_ID"]) for end in ("SOURCE", "TARGET"))
        parent, child = sorted((frame_of[label], label) for label in ends)
        truth[child] = parent
    present = [{label for label, t in frame_of.items() if t == at} for at in range(len(stack))]
    return _shuffled(present, lambda t: stack[t], truth)


def discs(points: Floats, labels: list[int], shape: tuple[int, int]) -> Labels:
    """Draw points as discs. Where two overlap, a pixel goes to the nearer."""
    image, nearest = np.zeros(shape, np.uint32), np.full(shape, DISC_RADIUS_PX**2, np.float32)
    for (y, x), label in zip(points, labels, strict=True):
        rows, columns = draw.disk((y, x), DISC_RADIUS_PX, shape=shape)
        distance = (rows - y) ** 2 + (columns - x) ** 2
        wins = distance < nearest[rows, columns]
        image[rows[wins], columns[wins]] = label
        nearest[rows[wins], columns[wins]] = distance[wins]
    return image


def _mothers(name: str) -> dict[int, int]:
    table = np.loadtxt(data_folder() / name / "tracks.txt", dtype=int)
    return {track: mother for track, _, _, mother in table.tolist() if mother}


def _follow(present: list[set[int]], mothers: dict[int, int]) -> Links:
    """The links of a movie whose labels are track ids."""
    links = {}
    for t in range(1, len(present)):
        for label in present[t]:
            ancestor = label
            while ancestor not in present[t - 1] and ancestor in mothers:
                ancestor = mothers[ancestor]
            if ancestor in present[t - 1]:
                links[t, label] = (t - 1, ancestor)
    return links


def _shuffled(present: list[set[int]], labels: Callable[[int], Labels], truth: Links) -> Movie:
    random = np.random.default_rng(0)
    renamed = []
    for ids in present:
        new = np.zeros(max(ids, default=0) + 1, np.uint32)
        new[sorted(ids)] = random.permutation(len(ids)) + 1
        renamed.append(new)

    def rename(cell: Cell) -> Cell:
        return cell[0], int(renamed[cell[0]][cell[1]])

    links = {rename(child): rename(parent) for child, parent in truth.items()}
    return Movie(len(present), lambda t: renamed[t][labels(t)], links)
