"""Results for single frames, filed under what they were made from.

A movie that has grown, or of which a few frames have changed, then costs only those frames. What
is recalled is what would be made again, bit for bit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, Self, TypeVar, cast

import numpy as np
from numcodecs import Blosc
from safetensors.numpy import load, save

Result = TypeVar("Result", bound=tuple[Any, ...] | None)

_CODEC = Blosc("lz4", typesize=4)
_MEMBERS: dict[str, Callable[[Any], Any]] = {
    "ndarray": np.asarray,
    "tuple": lambda array: tuple(array.tolist()),
    "bool": bool,
}


@dataclass(frozen=True)
class Memo:
    known: Mapping[str, bytes] = field(default_factory=dict)
    used: dict[str, bytes] = field(default_factory=dict)
    """All that has been recalled or made, and so is worth keeping."""
    key: str = ""

    def about(self, *sources: object) -> Self:
        """The part for what also depends on these. Each must be told apart by its `repr`."""
        text = repr((self.key, *sources)).encode()
        return replace(self, key=blake2b(text, digest_size=12).hexdigest())

    def recall(self, kind: type[Any], make: Callable[[], Result]) -> Result:
        """What `make` gave before, or else gives now: a named tuple of this `kind`, or None."""
        key = f"{kind.__name__} {self.key}"
        if key not in self.known:
            self.used[key] = _pack(made := make())
            return made
        self.used[key] = self.known[key]
        return cast(Result, _unpack(kind, self.known[key]))


def recall(memo: Memo | None, kind: type[Any], make: Callable[[], Result]) -> Result:
    return memo.recall(kind, make) if memo else make()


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
