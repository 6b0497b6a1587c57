"""Listing and opening the user's files, on disk or behind an fsspec URL."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple, cast

import fsspec

from morphoscale.errors import InputError
from morphoscale.paths import absolute, is_remote, suffix_of

MAX_FILES = 5_000_000
ZARR_MARKERS = frozenset({"zarr.json", ".zgroup", ".zarray"})

_CLUTTER = frozenset({"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"})
# Reading a header should not fetch the whole object, as fsspec's 50 MB blocks would.
_REMOTE_BLOCK_BYTES = 2**18


class File(NamedTuple):
    """A file, or a Zarr folder, below the input."""

    path: str
    relative: str
    """Its path below the input folder, with forward slashes."""
    stamp: str
    """Size and modification time or ETag. Empty for a file that is announced but absent."""
    is_zarr: bool = False

    @property
    def name(self) -> str:
        return self.relative.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.relative.rpartition("/")[0]

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)


class Entry(NamedTuple):
    """One line of a folder's listing. A folder has no stamp."""

    name: str
    stamp: str | None


def open_file(path: str) -> BufferedReader:
    """Open for reading. Unlike `fsspec.open`, this takes `[` and `*` in a name literally."""
    if is_remote(path):
        return cast(
            BufferedReader, _filesystem(path).open(path, "rb", block_size=_REMOTE_BLOCK_BYTES)
        )
    return Path(path).open("rb")


def read_bytes(path: str, limit: int) -> bytes:
    """A whole file that the user named, of at most `limit` bytes."""
    try:
        with open_file(path) as stream:
            if stream.seek(0, os.SEEK_END) > limit:
                raise InputError(f"{path} is larger than the limit of {limit // 2**20:,} MB.")
            stream.seek(0)
            return stream.read()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def stamp_of(path: str) -> str | None:
    """A file's stamp, None for a folder, and empty if there is neither."""
    try:
        if is_remote(path):
            return _remote_stamp(_filesystem(path).info(path))
        return None if Path(path).is_dir() else _local_stamp(Path(path).stat())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def entries(folder: str) -> list[Entry]:
    """A folder's files and subfolders, sorted by name."""
    if not is_remote(folder):
        with os.scandir(folder) as listing:
            return sorted(map(_local_entry, listing))
    remote = _filesystem(folder).ls(folder, detail=True)
    # S3 consoles mark a folder with an empty object whose key ends in a slash.
    named = (info for info in remote if info["type"] != "file" or not info["name"].endswith("/"))
    found = [Entry(posixpath.basename(i["name"].rstrip("/")), _remote_stamp(i)) for i in named]
    return sorted(found, key=lambda entry: entry.name)


def stamps_below(folder: str) -> list[tuple[str, str]]:
    """Every file below a folder, as its relative path and its stamp, sorted folder by folder."""
    if is_remote(folder):
        # An object store lists a whole tree in one request.
        filesystem = _filesystem(folder)
        start = len(filesystem._strip_protocol(folder)) + 1
        listing = filesystem.find(folder, detail=True).items()
        found = [(name[start:], _remote_stamp(info) or "") for name, info in listing]
        return sorted(found, key=lambda file: file[0].split("/"))
    found = []
    for name, stamp in entries(folder):
        if stamp is None:
            found += [(f"{name}/{path}", s) for path, s in stamps_below(f"{folder}/{name}")]
        else:
            found.append((name, stamp))
    return found


Listings = Mapping[str, list[File]]
_LISTED = ContextVar[Listings | None]("listed", default=None)


@contextmanager
def listed_as(listings: Listings) -> Iterator[None]:
    """Inside, these paths hold these files and no others."""
    token = _LISTED.set(listings)
    try:
        yield
    finally:
        _LISTED.reset(token)


def list_files(root: str) -> list[File]:
    """Every file of an input, without hidden files and the output of earlier runs."""
    if (listings := _LISTED.get()) and root in listings:
        return list(listings[root])
    files: list[File] = []
    try:
        stamp = stamp_of(root)
        if stamp == "":
            raise InputError(f"{root} does not exist.")
        if stamp is not None:
            return [File(root, posixpath.basename(root), stamp)]
        for file in _walk(root, "", set()):
            files.append(file)
            if len(files) > MAX_FILES:
                raise InputError(
                    f"{root} holds over {MAX_FILES:,} files. Run fewer plates at once."
                )
    except PermissionError as error:
        raise InputError(f"{error.filename or root} cannot be read: permission denied.") from None
    return files


def _walk(folder: str, below: str, seen: set[str]) -> Iterator[File]:
    # Links are followed, since people assemble inputs from them, but to no folder twice.
    if (real := absolute(folder)) in seen:
        return
    seen.add(real)
    listing = entries(folder)
    names = {entry.name for entry in listing}
    if below and "run.json" in names and _is_run_record(f"{folder}/run.json"):
        return
    if names & ZARR_MARKERS:
        yield File(folder, below.rstrip("/") or posixpath.basename(folder), "zarr", is_zarr=True)
        return
    for name, stamp in listing:
        if name.startswith(".") or name.lower() in _CLUTTER:
            continue
        if stamp is None:
            yield from _walk(f"{folder}/{name}", f"{below}{name}/", seen)
        else:
            yield File(f"{folder}/{name}", below + name, stamp)


def _is_run_record(path: str) -> bool:
    with open_file(path) as stream:
        return b"morphoscale" in stream.read(2**24)


def _filesystem(url: str) -> Any:
    try:
        return fsspec.url_to_fs(url, use_listings_cache=False)[0]
    except (ImportError, ValueError) as error:
        raise InputError(f"{url} cannot be opened: {error}") from None


def _local_entry(entry: os.DirEntry[str]) -> Entry:
    try:
        return Entry(entry.name, None if entry.is_dir() else _local_stamp(entry.stat()))
    except FileNotFoundError:  # a link to nothing
        return Entry(entry.name, "")


def _local_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


def _remote_stamp(info: dict[str, Any]) -> str | None:
    if info["type"] == "directory":
        return None
    # Each fsspec backend has its own name for a file's version.
    version = next((info[k] for k in ("ETag", "etag", "mtime", "created") if k in info), "")
    return f"{info['size']}-{version}"
