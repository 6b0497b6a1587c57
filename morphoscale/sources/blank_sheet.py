"""The sample sheet or plate map that `inspect` writes for the user to fill in."""

import csv
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from morphoscale.errors import InputError
from morphoscale.paths import absolute
from morphoscale.sources.experiment import Experiment
from morphoscale.sources.images.inventory import Inventory, Movie

_PARTS = re.compile(r"(\d+|[^\W\d_]+)")


def write_blank_sheet(experiment: Experiment, input_path: str, path: Path) -> None:
    """A row for each movie or table or, where the input names its wells, for each well."""
    source, wells = experiment.source, experiment.wells
    if isinstance(source, Inventory) and ("sample" in wells or set(wells["well"]) <= {"A01"}):
        names = _names(list(source.movies.values()), absolute(input_path))
        header, rows = ["file"], [[name] for name in names]
        if len(set(names)) < len(names):
            header.append("scene")
            for number, row in enumerate(rows):
                row.append(str(names[: number + 1].count(row[0])))
        to_fill = ["condition", "dose", "replicate"]
    elif "source_file" in wells:
        header, to_fill = ["file"], ["condition", "dose", "replicate"]
        rows = [[name] for name in wells["source_file"].unique()]
    else:
        header, to_fill = ["plate", "well"], ["condition", "dose"]
        rows = wells[header].to_numpy().tolist()
    try:
        with path.open("x", newline="", encoding="utf-8-sig") as stream:
            csv.writer(stream).writerows(
                [header + to_fill, *([*map(_as_text, row), *[""] * len(to_fill)] for row in rows)]
            )
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _names(movies: Sequence[Movie], root: str) -> list[str]:
    """Each movie's file, or else the folder that it has to itself, or else a pattern."""
    files = [sorted({_relative(path, root) for path in _paths(movie)}) for movie in movies]
    folders = [posixpath.commonpath(own) for own in files]
    inside = Counter(
        "/".join(parts[:depth])
        for own in files
        for parts in {tuple(path.split("/")[:-1]) for path in own}
        for depth in range(1, len(parts) + 1)
    )
    return [
        folder
        if len(own) == 1 or (folder and inside[folder] == len(set(map(posixpath.dirname, own))))
        else _pattern(own)
        for own, folder in zip(files, folders, strict=True)
    ]


def _paths(movie: Movie) -> set[str]:
    planes = (plane for planes in movie.planes.values() for plane in planes.values())
    return {part.path for plane in planes for part in plane.slices}


def _relative(path: str, root: str) -> str:
    """An OME-Zarr counts as one file."""
    path = re.sub(r"(?i)(?<=\.zarr)/.*", "", path)
    return (
        path.removeprefix(f"{root}/") if path.startswith(f"{root}/") else posixpath.basename(root)
    )


def _pattern(paths: Sequence[str]) -> str:
    """The paths with `*` for each word or number in which they differ."""
    parts = [_PARTS.split(path) for path in paths]
    if len(set(map(len, parts))) > 1:
        return f"{posixpath.commonprefix(list(paths))}*"
    return "".join(each[0] if len(set(each)) == 1 else "*" for each in zip(*parts, strict=True))


def _as_text(cell: str) -> str:
    """A spreadsheet would take these for the start of a formula."""
    return f"./{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
