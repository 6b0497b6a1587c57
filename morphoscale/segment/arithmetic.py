"""The number format in which the small network runs. A run keeps to one, whatever its hardware."""

from typing import Literal, TypeAlias

Arithmetic: TypeAlias = Literal["float32", "bfloat16"]


def has_bfloat16(device: str) -> bool:
    """Whether the device is a CPU with instructions for it, which halve a convolution's time."""
    import torch

    # torch's public tests of the CPU also pass where bfloat16 is only emulated, and slow.
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fastest_arithmetic(device: str) -> Arithmetic:
    return "bfloat16" if has_bfloat16(device) else "float32"
