"""Finding each image file's counterpart by its name, whatever the two have before or after it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from morphoscale.keys import FieldKey
from morphoscale.sources.files import File
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.stored_image import StoredImage

_WORD = re.compile(r"[^\W\d_]+|\d+")


def namesakes(paths: Sequence[str], others: Sequence[File]) -> dict[str, File]:
    """The file of `others` for each path, or nothing unless every path has exactly one.

    Two files go together if they have the same words and numbers, apart from those that all of
    `others` add. Failing that, those that all paths share need not be in the same order.
    """
    start = len(posixpath.dirname(posixpath.commonprefix(list(paths))))
    ours = [_words(path[start:]) for path in paths]
    theirs = [_words(file.relative) for file in others]
    if not (ours and theirs):
        return {}
    constant = set(ours[0]).intersection(*ours)
    added = set(theirs[0]).intersection(*theirs).difference(*ours)
    for ignored in (added, added | constant):
        found = defaultdict(list)
        for file, words in zip(others, theirs, strict=True):
            # A name that lacks a constant word, such as the well, may be another image's.
            if constant.issubset(words):
                found[tuple(word for word in words if word not in ignored)].append(file)
        keys = [tuple(word for word in words if word not in ignored) for words in ours]
        if len(set(keys)) == len(keys) and all(len(found[key]) == 1 for key in keys):
            return {path: found[key][0] for path, key in zip(paths, keys, strict=True)}
    return {}


def named_like_images(inventory: Inventory, files: Sequence[File]) -> list[StoredImage]:
    """The files in the places of their images, if each of those is one frame or one movie."""
    by_file: dict[str, list[tuple[FieldKey, int, Plane]]] = defaultdict(list)
    for key, movie in inventory.movies.items():
        for frame, plane in movie.planes[inventory.channel].items():
            by_file[plane.slices[0].path].append((key, frame, plane))
    if any(held[0][0] != held[-1][0] for held in by_file.values()):
        return []
    named = []
    for path, file in namesakes(list(by_file), files).items():
        (key, frame, plane), *more = by_file[path]
        image = StoredImage(file, *key)
        is_stack = more or not (plane.moment or frame)
        named.append(image if is_stack else image._replace(frame=frame, moment=plane.moment))
    return named


def _words(path: str) -> list[str]:
    stem = path.rpartition(".")[0].removesuffix(".ome")
    return [word.lstrip("0") or "0" for word in _WORD.findall(stem.casefold())]
