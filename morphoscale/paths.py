"""Paths on disk and fsspec URLs, as text."""

import os
from pathlib import Path


def suffix_of(path: str) -> str:
    """The end of a path from its last dot, in lower case."""
    return path[path.rfind(".") :].lower()


def is_remote(path: str) -> bool:
    return "://" in path


def absolute(path: str | os.PathLike[str]) -> str:
    """A path that means the same in any process."""
    text = os.fspath(path).removeprefix("file://")
    return text.rstrip("/") if is_remote(text) else Path(text).expanduser().resolve().as_posix()
