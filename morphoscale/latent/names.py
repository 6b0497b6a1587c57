"""The two codes, their sizes, and the columns that hold them."""

import re
from typing import Literal

SIDE = 64
"""Of every crop, in its own pixels."""

Kind = Literal["mask", "texture"]
KINDS: tuple[Kind, ...] = ("mask", "texture")

Size = Literal["small", "paper"]
CODE_LENGTHS: dict[Size, int] = {"small": 32, "paper": 100}

_CODE = re.compile(r"(mask|texture)_code_\d+")


def code_names(size: Size, kinds: tuple[Kind, ...] = KINDS) -> tuple[str, ...]:
    return tuple(f"{kind}_code_{i}" for kind in kinds for i in range(CODE_LENGTHS[size]))


def code_kind(name: str) -> str | None:
    """The code that a column is part of, "mask" or "texture"; None for any other column."""
    match = _CODE.fullmatch(name)
    return match[1] if match else None
