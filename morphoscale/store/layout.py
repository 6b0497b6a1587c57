"""The shape of one field's movie, and how its frames are dealt into blocks."""

from dataclasses import dataclass

import numpy as np

from morphoscale.sources.images.inventory import Movie


@dataclass(frozen=True)
class Layout:
    """What a reader must know of a field. A field from a table of tracks has no channels."""

    times_h: tuple[float | None, ...]
    """One for each frame of the plate's time axis; None where the interval is unknown."""
    block_frames: int
    """Frames in a block: one task's work, one shard and one Parquet file."""
    shape: tuple[int, int] = (0, 0)
    channels: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    """Each channel's own type, in which it is read back."""
    channel: str = ""
    """The label-free channel."""
    pixel_size_um: float | None = None
    interval_min: float | None = None
    source: Movie | None = None
    """The user's OME-Zarr, where the images are read in place."""

    @property
    def has_copy(self) -> bool:
        """Whether the run folder holds the images."""
        return bool(self.channels) and self.source is None

    @property
    def n_frames(self) -> int:
        return len(self.times_h)

    @property
    def stored_dtype(self) -> str:
        """The channels share one array, of a type that holds them all."""
        return np.result_type(*self.dtypes).name

    def dtype_of(self, channel: str) -> str:
        return self.dtypes[self.channels.index(channel)]

    @property
    def blocks(self) -> range:
        return range(-(-self.n_frames // self.block_frames))

    def frames_of(self, block: int) -> range:
        return range(self.n_frames)[block * self.block_frames : (block + 1) * self.block_frames]
