"""Following files that a microscope is still writing."""

from collections.abc import Iterator, Sequence
from time import sleep

from morphoscale.sources.files import File, Listings, list_files, stamps_below
from morphoscale.store.digest import digest


def arrivals(paths: Sequence[str], every_s: float) -> Iterator[Listings | None]:
    """The finished files below each path, or None if they have not changed. It never ends.

    A file is finished when two listings, `every_s` apart, give it the same size and time. A new
    one is left out until then. One that was given before is waited for, since its frames would
    otherwise count as gone.
    """
    given, latest = dict[str, list[File]](), _listings(paths)
    while True:
        sleep(every_s)
        before, latest = {file for files in latest.values() for file in files}, _listings(paths)
        growing = {file.path for files in latest.values() for file in files if file not in before}
        finished = {p: [f for f in files if f.path not in growing] for p, files in latest.items()}
        was_given = (file.path in growing for files in given.values() for file in files)
        yield (given := finished) if finished != given and not any(was_given) else None


def _listings(paths: Sequence[str]) -> dict[str, list[File]]:
    return {path: list(map(_with_chunks, list_files(path))) for path in paths}


def _with_chunks(file: File) -> File:
    """An OME-Zarr counts as one file, which changes with any of its own."""
    return file._replace(stamp=digest(stamps_below(file.path))) if file.is_zarr else file
