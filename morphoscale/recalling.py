"""A frame's arrays in a `Memo`."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numcodecs import Blosc
from safetensors.numpy import load, save

from morphoscale.memo import Memo

Result = TypeVar("Result", bound=tuple[Any, ...] | None)

_CODEC = Blosc("lz4", typesize=24)
"""Its shuffle then lines up the bytes of both runs and doubles."""
_MEMBERS: dict[str, Callable[[Any], Any]] = {
    "ndarray": np.asarray,
    "tuple": lambda array: tuple(array.tolist()),
    "bool": bool,
}


def recall(memo: Memo | None, kind: type[Any], make: Callable[[], Result]) -> Result:
    """What `make` gives: a named tuple of this `kind`, or None."""
    if memo is None:
        return make()
    result: Result = memo.about(kind._fields).recall(make, _pack, partial(_unpack, kind))
    return result


def _pack(result: Any) -> bytes:
    if result is None:
        return b""
    members = result._asdict().items()
    arrays = {
        f"{name} {type(each).__name__}": np.asarray(each, order="C") for name, each in members
    }
    return bytes(_CODEC.encode(save(arrays)))


def _unpack(kind: type[Any], packed: bytes) -> Any:
    if not packed:
        return None
    members = {}
    for label, array in load(_CODEC.decode(packed)).items():
        name, was = label.split()
        members[name] = _MEMBERS[was](array)
    return kind(**members)
