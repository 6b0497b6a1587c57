"""Filmstrips of the divisions and deaths that were called, to judge them by eye."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage
from skimage.segmentation import find_boundaries

from benchmarks.tracking_accuracy import divisions_of, links_of
from benchmarks.tracking_data import Cell
from morphoscale.arrays import Image, Labels
from morphoscale.track.movie import Tracks

Frames = Sequence[tuple[Image, Labels]]

MINUTES = (-120, -60, -30, 30, 60, 120)
"""The further frames shown, from the event."""
STRIPS_IN_A_ROW = 2


def draw_divisions(frames: Frames, tracks: Tracks, interval_min: float, file: Path) -> None:
    events = [(mother, *daughters) for mother, daughters in divisions_of(links_of(tracks))]
    _draw(frames, tracks, sorted(events), interval_min, file)


def draw_deaths(frames: Frames, tracks: Tracks, interval_min: float, file: Path) -> None:
    cells = np.column_stack([tracks.frame, tracks.label])
    dying = np.unique(tracks.track_id[tracks.dead])
    events = [cells[tracks.dead & (tracks.track_id == track)].tolist() for track in dying]
    _draw(frames, tracks, events, interval_min, file)


def _draw(
    frames: Frames, tracks: Tracks, events: list[Sequence[Cell]], interval_min: float, file: Path
) -> None:
    """An event is the cells to outline. Its strip is centred on the first."""
    if not events:
        return
    middle, masks = frames[len(frames) // 2]
    levels = np.percentile(middle, [0.1, 99.9])
    half = round(1.6 * np.sqrt(np.count_nonzero(masks) / len(np.unique(masks))))
    steps = sorted([0, 1, *(round(each / interval_min) + (each > 0) for each in MINUTES)])
    rows = -(-len(events) // STRIPS_IN_A_ROW)
    sheet = PIL.Image.new("RGB", (STRIPS_IN_A_ROW * (2 * len(steps) + 1) * half, rows * 2 * half))
    for number, cells in enumerate(events):
        (at, label), (row, column) = cells[0], divmod(number, STRIPS_IN_A_ROW)
        centre = ndimage.center_of_mass(frames[at][1] == label) + tracks.drift[at]
        for place, frame in enumerate(np.add(at, steps)):
            if 0 <= frame < len(frames):
                image, labels = frames[frame]
                pixels = np.interp(image, levels, (0, 255)).astype(np.uint8)[..., None].repeat(3, 2)
                shown = np.isin(labels, [each for t, each in cells if t == frame])
                pixels[find_boundaries(labels * shown, mode="outer")] = (255, 200, 0)
                y, x = np.rint(centre - tracks.drift[frame])
                tile = PIL.Image.fromarray(pixels).crop((x - half, y - half, x + half, y + half))
                sheet.paste(
                    tile, ((column * (2 * len(steps) + 1) + 2 * place) * half, row * 2 * half)
                )
    sheet.save(file)
