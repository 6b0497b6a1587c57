"""How often real movies are refused as several, and how often two of them made into one are."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from skimage.io import imread

from benchmarks.tracking_data import data_folder
from morphoscale.arrays import Image
from morphoscale.sources.images.scan import examine
from morphoscale.sources.settings import InputSettings

MOVIES = (
    "cellphe/images/*.tif",
    "incucyte/**/*_P_*.tif",
    "microscopes/hacat_movie/images/*.png",
    "microscopes/hacat_movie/stains/*.png",
    "formats/imagej/*golgi*.tif",
)


def trials(movie: Image, rng: np.random.Generator) -> Iterator[tuple[str, Image]]:
    """Sparse and fast-changing parts of one movie, and two of its quarters made into one."""
    n_frames, height, width = movie.shape
    for step, parts in product((1, 3, 6, 12, 18), (1, 2, 3, 4, 4, 4, 6, 6)):
        if n_frames >= 4 * step:
            rows, columns = height // parts, width // parts
            y, x = rng.integers((height - rows + 1, width - columns + 1))
            start = rng.integers(max(1, n_frames - 16 * step))
            yield "one_movie", movie[start::step, y : y + rows, x : x + columns][:16]
    rows, columns = height // 2, width // 2
    for start in np.linspace(0, n_frames - 8, 6, dtype=int):
        first, second = movie[start:, :rows, :columns][:8], movie[start:, -rows:, -columns:][:8]
        yield "in_turn", np.stack([first, second], axis=1).reshape(-1, rows, columns)
        yield "end_to_end", np.concatenate([first[:4], second[4:]])


def main() -> None:
    rng = np.random.default_rng(3)
    tried, refused = Counter[str](), Counter[str]()
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "movie.tif"
        for pattern in MOVIES:
            movie = np.squeeze([imread(file) for file in sorted(data_folder().glob(pattern))])
            for kind, frames in trials(movie, rng):
                tifffile.imwrite(path, frames, photometric="minisblack")
                tried[kind] += 1
                refused[kind] += bool(examine(str(path), InputSettings()).problems)
    print(json.dumps({kind: {"tried": tried[kind], "refused": refused[kind]} for kind in tried}))


if __name__ == "__main__":
    main()
