"""The shape of one field's movie, and how its frames are dealt into blocks."""

from dataclasses import dataclass

from morphoscale.sources.inventory import Movie


@dataclass(frozen=True)
class Layout:
    """What a reader must know of a field. A field from a table of tracks has no channels."""

    times_h: tuple[float | None, ...]
    """One for each frame of the plate's time axis; None where the interval is unknown."""
    block_frames: int
    """Frames in a block: one task's work, one shard and one Parquet file."""
    shape: tuple[int, int] = (0, 0)
    dtype: str = "uint8"
    channels: tuple[str, ...] = ()
    channel: str = ""
    """The label-free channel."""
    pixel_size_um: float | None = None
    interval_min: float | None = None
    source: Movie | None = None
    """The user's OME-Zarr, where the images are read in place."""

    @property
    def n_frames(self) -> int:
        return len(self.times_h)

    @property
    def blocks(self) -> range:
        return range(-(-self.n_frames // self.block_frames))

    def frames_of(self, block: int) -> range:
        return range(self.n_frames)[block * self.block_frames : (block + 1) * self.block_frames]
