"""The number format in which the small network runs. A run keeps to one, whatever its hardware."""

from typing import Literal, TypeAlias

Arithmetic: TypeAlias = Literal["float32", "int8"]
