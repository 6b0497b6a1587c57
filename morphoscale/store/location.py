"""A file or folder on a local disk or in an object store, written atomically."""

import io
import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import fsspec
import numpy as np

from morphoscale.errors import DamagedFileError
from morphoscale.paths import absolute, is_remote

PARTIAL = ".partial"
_DISK = fsspec.filesystem("file")


@dataclass(frozen=True)
class Location:
    """An absolute path or an fsspec URL, which means the same on every worker."""

    url: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "Location":
        return cls(absolute(path))

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.url}/{name}")

    def __str__(self) -> str:
        return self.url

    @property
    def is_local(self) -> bool:
        return not is_remote(self.url)

    @property
    def fs(self) -> Any:
        if self.is_local:
            return _DISK
        # Other processes write here too, so a cached listing would be out of date.
        return fsspec.filesystem(self.url.partition("://")[0], use_listings_cache=False)

    def exists(self) -> bool:
        return bool(self.fs.exists(self.url))

    def is_file(self) -> bool:
        return bool(self.fs.isfile(self.url))

    def names(self) -> list[str]:
        """What a folder holds; nothing, if it does not exist."""
        try:
            return sorted(path.rpartition("/")[2] for path in self.fs.ls(self.url, detail=False))
        except FileNotFoundError:
            return []

    def files(self) -> list["Location"]:
        """Every file below a folder."""
        return list(self.modified())

    def modified(self) -> dict["Location", Any]:
        """When each file below a folder was last written, by its storage's own clock."""
        found = self.fs.find(self.url, detail=True)
        return {
            Location(path if self.is_local else self.fs.unstrip_protocol(path)): (
                info.get("mtime") or info.get("LastModified")
            )
            for path, info in found.items()
        }

    @contextmanager
    def vouched(self, *symptoms: type[Exception]) -> Iterator[None]:
        """Around the reading of a file that should be whole. `symptoms` say that it is not."""
        try:
            yield
        except FileNotFoundError:
            raise DamagedFileError(self.url, "missing") from None
        except symptoms as error:
            if getattr(error, "errno", None):  # the storage is failing, not the file
                raise
            raise DamagedFileError(self.url) from error

    def remove(self) -> None:
        """Delete a file, or a folder and all below it, if it exists."""
        # Not fs.rm, which would expand a "[" or "*" in the user's path as a pattern.
        for file in self.files():
            with suppress(FileNotFoundError):
                self.fs.rm_file(file.url)

    def open(self) -> IO[bytes]:
        return cast(IO[bytes], self.fs.open(self.url, "rb"))

    def read_bytes(self, start: int | None = None, end: int | None = None) -> bytes:
        """The file, or a slice of it. A negative `start` counts from its end."""
        return cast(bytes, self.fs.cat_file(self.url, start=start, end=end))

    def write_bytes(self, data: bytes | memoryview, *, sync: bool = True) -> None:
        """Replace the file: a reader sees the old content or the new, never a part.

        With `sync` it has reached the disk on return, and so outlasts a power cut.
        """
        if not self.is_local:
            self.fs.pipe_file(self.url, bytes(data))
            return
        path = Path(self.url)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Parquet readers skip names that start with a dot.
        partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
        try:
            with partial.open("wb") as stream:
                stream.write(data)
                if sync:
                    stream.flush()
                    os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        if sync:
            _sync_folder(path.parent)

    def ensure(self, data: bytes, *, sync: bool = True) -> None:
        """Write the data, unless the file already holds it."""
        with suppress(FileNotFoundError):
            if self.read_bytes() == data:
                return
        self.write_bytes(data, sync=sync)

    def read_json(self) -> Any:
        """The file's content, or None if it is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self.read_bytes())
        return None

    def write_json(self, content: Any, *, sync: bool = True) -> None:
        self.ensure(json.dumps(content, indent=1).encode(), sync=sync)

    def write_arrays(self, arrays: Mapping[str, Any]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self.write_bytes(buffer.getbuffer())

    def read_arrays(self) -> dict[str, Any]:
        with self.vouched(EOFError, ValueError, zipfile.BadZipFile):
            return unpack_arrays(self.read_bytes())


def unpack_arrays(content: bytes) -> dict[str, Any]:
    """The arrays in the content of an .npz file."""
    with np.load(io.BytesIO(content)) as file:
        return dict(file)


def _sync_folder(folder: Path) -> None:
    """Make a rename last. Windows and some network filesystems cannot, and refuse."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
