"""Digests of what a piece of work depends on."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel


def digest(*parts: object) -> str:
    """A short hash of JSON values, settings, arrays and small tables."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


def _plain(value: object) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, pd.DataFrame):
        return [list(value.columns), pd.util.hash_pandas_object(value, index=False).to_numpy()]
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.blake2b(value.tobytes()).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot digest a {type(value).__name__}")
