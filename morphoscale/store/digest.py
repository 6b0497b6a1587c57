"""Digests of what a piece of work depends on."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel


def digest(*parts: object) -> str:
    """A short hash of JSON values, settings, dataclasses, bytes, arrays and small tables."""
    return checksum(json.dumps(parts, sort_keys=True, default=_plain).encode())


def combine(digests: Iterable[str]) -> str:
    """One digest for several. It is quick enough to take for every frame of a plate."""
    return checksum(" ".join(digests).encode())


def checksum(content: bytes | memoryview) -> str:
    return hashlib.blake2b(content, digest_size=10).hexdigest()


def _plain(value: object) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, pd.DataFrame):
        return [list(value.columns), pd.util.hash_pandas_object(value, index=False).to_numpy()]
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, value.tobytes()]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, slice):
        return [value.start, value.stop, value.step]
    if isinstance(value, bytes):
        return checksum(value)
    if is_dataclass(value):
        return [getattr(value, member.name) for member in fields(value) if member.compare]
    raise TypeError(f"cannot digest a {type(value).__name__}")
