"""What Cellpose will cost without a GPU, to be said before it starts."""

import math

_SECONDS_PER_TILE = 15.0
"""Cellpose-SAM in float32 on one x86 server core, rounded."""

_TILE_PX = 256
TRAINED_DIAMETER_PX = 30


def tiles_per_frame(shape: tuple[int, int], diameter_px: float) -> int:
    """How many tiles Cellpose cuts a frame into, once it is rescaled and padded."""
    scaled = (int(side * TRAINED_DIAMETER_PX / diameter_px) for side in shape)
    padded = (16 * math.ceil(side / 16) + 16 for side in scaled)
    return math.prod(1 if side <= _TILE_PX else math.ceil(1.2 * side / _TILE_PX) for side in padded)


def cpu_cost(frames: int, shape: tuple[int, int], diameter_px: float, rounds: int = 1) -> str:
    """A rough estimate for the user, with the ways round it."""
    seconds = _SECONDS_PER_TILE * tiles_per_frame(shape, diameter_px) * rounds
    return (
        f"Cellpose has no GPU here. Expect roughly {_in_words(seconds)} a frame on one core, "
        f"{_in_words(seconds * frames)} of core time for {frames:,} frames, and 3 GB of memory a "
        "worker. Use a GPU, or let Cellpose teach the small network with `morphoscale train`."
    )


def _in_words(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
