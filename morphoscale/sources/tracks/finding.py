"""Which tables an input holds: one file, the sheets of a workbook, or a folder of them."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from morphoscale.errors import InputError
from morphoscale.paths import absolute, suffix_of
from morphoscale.sources.files import ZARR_MARKERS, File, entries, list_files, stamp_of
from morphoscale.sources.images.formats import is_image
from morphoscale.sources.images.samples import Sample
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import WORKBOOKS
from morphoscale.sources.tracks.btrack import is_btrack, open_btrack
from morphoscale.sources.tracks.formats import Score, open_parquet, open_text, open_workbook
from morphoscale.sources.tracks.headers import NEEDED, find_roles, likeness
from morphoscale.sources.tracks.lineages import CTC_LISTS, CTC_MASK, open_ctc, open_geff
from morphoscale.sources.tracks.names import Named, name_samples, read_names
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.table import Table
from morphoscale.sources.tracks.trackmate import edges_beside, is_session, open_session, with_edges
from morphoscale.wording import some

_TEXT, _PARQUET, _HDF5 = (".csv", ".tsv", ".txt"), (".parquet", ".pq"), (".h5", ".hdf5")
_SUFFIXES = (*_TEXT, *_PARQUET, *_HDF5, *WORKBOOKS, ".xml", ".geff")
_MAX_DEPTH = 8


class _Candidate(NamedTuple):
    name: str
    """The path below the input, and the sheet."""
    likeness: float
    open: Callable[[], Table]


def is_track_table(path: str) -> bool:
    """Whether this is a table, or a folder that holds tables and no images but CTC's masks."""
    path, has_table = absolute(path), False
    if _suffix(path) in _SUFFIXES:
        return True
    try:
        for name in _file_names(path, _MAX_DEPTH) if stamp_of(path) is None else ():
            if name in ZARR_MARKERS or is_image(File(name, name, "")):
                return False
            has_table |= _suffix(name) in _SUFFIXES
    except PermissionError:
        return False  # for the listing of images to report
    return has_table


def open_tables(
    path: str,
    settings: TableSettings,
    input: InputSettings,
    samples: Sequence[Sample],
    notes: list[str],
) -> Iterator[tuple[Table, Named]]:
    """Each table, with what its name says of its place. What is not used is added to `notes`."""
    files = list_files(path)
    score = partial(likeness, settings=settings)
    candidates = [c for file in files for c in _candidates(file, score, file.path == path)]
    best = max(candidates, key=lambda c: c.likeness, default=None)
    if best is None or (best.likeness < NEEDED - 1 and files[0].path != path):
        raise InputError(
            f"{path} holds no images, and no table with the columns track, frame, x and y. It "
            f"has: {some((file.relative for file in files), 12) or 'nothing'}."
        )
    # If none will do, the best is refused for what it lacks.
    tables = [c for c in candidates if c.likeness >= NEEDED] or [best]
    names = [candidate.name for candidate in tables]
    named = (
        name_samples(path, names, samples) if samples else read_names(path, names, input.pattern)
    )
    unused = {file.relative for file in files if not CTC_MASK.fullmatch(file.name)}
    unused |= {candidate.name for candidate in candidates}
    unused -= {*names, *map(posixpath.dirname, names)}
    if unnamed := [name for name in names if name not in named]:
        notes.append(f"Unused, since the sample sheet does not name them: {some(unnamed, 12)}.")
    for candidate in (c for c in tables if c.name in named):
        table = candidate.open()
        if samples and (own := find_roles(table.names, settings).keys() & {"plate", "well"}):
            raise InputError(f"{table.path} has a column {min(own)}, so give a plate map by wells.")
        if _suffix(candidate.name) in _TEXT and (edges := edges_beside(table)):
            table = with_edges(table, edges)
            unused.discard(edges.removeprefix(f"{path}/"))
        yield table, named[candidate.name]
    if unused:
        notes.append(f"Unused, since they lack a track, frame, x or y: {some(sorted(unused), 12)}.")


def _suffix(path: str) -> str:
    return suffix_of(path.lower().removesuffix(".gz"))


def _file_names(folder: str, depth: int) -> Iterator[str]:
    """A folder at a time, so that one of images is known without listing them all."""
    listing = [
        entry for entry in entries(folder) if entry.name in ZARR_MARKERS or entry.name[0] != "."
    ]
    names = [name for name, stamp in listing if stamp is not None or _suffix(name) == ".geff"]
    if "run.json" in names and depth < _MAX_DEPTH:
        return  # an earlier run's output
    is_ctc = not CTC_LISTS.isdisjoint(names)
    yield from (name for name in names if not (is_ctc and CTC_MASK.fullmatch(name)))
    for name, stamp in listing:
        if stamp is None and _suffix(name) != ".geff" and depth:
            yield from _file_names(f"{folder}/{name}", depth - 1)


def _candidates(file: File, score: Score, is_named: bool) -> Iterator[_Candidate]:
    """Only headers are kept, since a folder may hold thousands of tables."""
    path, suffix = file.path, _suffix(file.path)
    if file.name in CTC_LISTS:
        yield _Candidate(file.relative, NEEDED, partial(open_ctc, path))
    elif suffix == ".geff":
        yield _Candidate(file.relative, NEEDED, partial(open_geff, path))
    elif suffix == ".xml" and (is_named or is_session(path)):
        yield _Candidate(file.relative, NEEDED, partial(open_session, path))
    elif suffix in _HDF5 and (is_named or is_btrack(path)):
        yield _Candidate(file.relative, NEEDED, partial(open_btrack, path))
    elif suffix in WORKBOOKS and not file.name.startswith("~$"):
        sheets = open_workbook(path, score)
        for title, table in sheets.items():
            name = f"{file.relative}/{title}" if len(sheets) > 1 else file.relative
            yield _Candidate(name, score(table.names), partial(sheets.__getitem__, title))
    elif suffix in (*_TEXT, *_PARQUET):
        opener = partial(open_text, path, score) if suffix in _TEXT else partial(open_parquet, path)
        yield _Candidate(file.relative, NEEDED if is_named else score(opener().names), opener)
