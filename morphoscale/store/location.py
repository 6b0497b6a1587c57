"""A file or folder on a local disk or in an object store, written atomically."""

import io
import json
import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import fsspec
import numpy as np

from morphoscale.paths import absolute, is_remote

PARTIAL = ".partial"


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
        # Other processes write here too, so a cached listing would be out of date.
        protocol = "file" if self.is_local else self.url.partition("://")[0]
        return fsspec.filesystem(protocol, use_listings_cache=False)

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
        paths = self.fs.find(self.url)
        return [Location(p if self.is_local else self.fs.unstrip_protocol(p)) for p in paths]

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

    def write_bytes(self, data: bytes | memoryview) -> None:
        """Replace the file: a reader sees the old content or the new, never a part."""
        if not self.is_local:
            self.fs.pipe_file(self.url, bytes(data))
            return
        path = Path(self.url)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Parquet readers skip names that start with a dot.
        partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def read_json(self) -> Any:
        """The file's content, or None if it does not exist."""
        try:
            return json.loads(self.read_bytes())
        except FileNotFoundError:
            return None

    def write_json(self, content: Any) -> None:
        """Write the content, unless the file already holds it."""
        data = json.dumps(content, indent=1).encode()
        with suppress(FileNotFoundError):
            if self.read_bytes() == data:
                return
        self.write_bytes(data)

    def write_arrays(self, arrays: Mapping[str, Any], digest: str) -> None:
        """Write an .npz file that carries its own completion record."""
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, digest=digest, **arrays)
        self.write_bytes(buffer.getbuffer())

    def read_arrays(self) -> dict[str, Any]:
        with np.load(io.BytesIO(self.read_bytes())) as file:
            return {name: file[name] for name in file.files if name != "digest"}

    def arrays_digest(self) -> str | None:
        """The digest given to `write_arrays`, or None if the file does not exist."""
        try:
            with self.open() as stream, np.load(stream) as file:
                return str(file["digest"])
        except FileNotFoundError:
            return None
