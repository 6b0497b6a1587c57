"""Labelled fields as one small file a set, so that training needs neither data nor teachers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile

from training.datasets import Field


def write_fields(path: Path, fields: Sequence[Field]) -> None:
    with tifffile.TiffWriter(path) as tiff:
        for field in fields:
            for plane in (field.image, field.labels, field.known.astype(np.uint8)):
                tiff.write(plane, compression="zlib", predictor=plane.dtype.kind != "f")


def read_fields(path: Path) -> list[Field]:
    with tifffile.TiffFile(path) as tiff:
        planes = [page.asarray() for page in tiff.pages]
    return [Field(*planes[i : i + 2], planes[i + 2] > 0) for i in range(0, len(planes), 3)]
