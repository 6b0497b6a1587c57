"""Parting the images in a folder from the masks and other files that were made from them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from morphoscale.arrays import Image
from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.channels import names_channel, names_derived
from morphoscale.sources.images.formats import PICTURES, TIFF, describe, is_image
from morphoscale.sources.images.inventory import Plane, Slice
from morphoscale.sources.images.label_images import looks_like_mask
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.settings import InputSettings

_NUMBER = re.compile(r"[A-Z]?\d+")
_MAX_SERIES, _MAX_DERIVED_AN_IMAGE = 64, 8


def derived_files(files: Sequence[File]) -> list[File]:
    """The images that their names or their pixels show to be masks, unless there are no others."""
    series: dict[str, list[File]] = defaultdict(list)
    for file in filter(is_image, files):
        series[_NUMBER.sub("0", file.relative)].append(file)
    derived = set(filter(names_derived, series))
    n_derived = sum(len(series[name]) for name in derived)
    # Then the word belongs to the experiment's name, or the pixels will tell.
    if n_derived > _MAX_DERIVED_AN_IMAGE * (sum(map(len, series.values())) - n_derived):
        derived = set()
    others = {name: members for name, members in series.items() if name not in derived}
    if len(others) > _MAX_SERIES:  # names of no fixed form: a folder stands for its files
        others = defaultdict(list)
        for name in series.keys() - derived:
            others[name.rpartition("/")[0]] += series[name]
    masks = _mask_series(others) if 1 < len(others) <= _MAX_SERIES else []
    groups = [*(series[name] for name in derived), *(others[name] for name in masks)]
    return sorted(file for group in groups for file in group)


def first_image(file: File) -> Image | None:
    """A first look at a TIFF or a picture. What is wrong with it is reported when it is used."""
    if file.suffix in TIFF | PICTURES:
        with suppress(InputError), PlaneReader() as reader:
            first = describe(file, InputSettings(), masks=False)[0]
            where = Slice(first.file.path, first.at, first.sample)
            dtype = "uint8" if first.dtype == "bool" else first.dtype
            return reader.image(Plane((where,), "", first.shape, dtype, colour="max"))
    return None


def _mask_series(series: dict[str, list[File]]) -> list[str]:
    """The series that look like masks beside pictures. A channel is not one, unless its name is
    a picture's with more to it."""
    is_mask = {}
    for name, files in series.items():
        pixels = first_image(sorted(files)[len(files) // 2])
        if pixels is not None and pixels.min() < pixels.max():
            is_mask[name] = looks_like_mask(pixels)
    words = {name: set(re.findall(r"[^\W\d_]+", name.rsplit(".", 1)[0])) for name in is_mask}
    pictures = [words[name] for name in is_mask if not is_mask[name]]
    return [
        name
        for name in is_mask
        if is_mask[name]
        and pictures
        and (not names_channel(name) or any(words[name] > other for other in pictures))
    ]
