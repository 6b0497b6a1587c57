"""What an input holds: its movies, and where each of their planes is. No pixels."""

from dataclasses import dataclass
from typing import NamedTuple

from morphoscale.keys import FieldKey
from morphoscale.sources.settings import Colour, Projection


class Slice(NamedTuple):
    """The address of one stored 2-D image."""

    path: str
    """An absolute path or an fsspec URL: a file, or a Zarr array."""
    at: tuple[int, ...] = ()
    """A TIFF's page, a Zarr array's indices before y and x, or a vendor format's own numbers."""
    sample: int | None = None
    """Which of a pixel's values to take, where they are channels rather than colours."""


@dataclass(frozen=True, slots=True)
class Plane:
    """One frame of one channel, as `PlaneReader` reads it."""

    slices: tuple[Slice, ...]
    """Several only for the projection of a z-stack."""
    stamp: str
    """Changes when the pixels may have, but not when the input folder is moved."""
    shape: tuple[int, int]
    dtype: str
    moment: str = ""
    """Its time as its file's name gives it, by which its mask is found."""
    projection: Projection | None = None
    colour: Colour | None = None
    cell_values: tuple[int, ...] = ()
    """For a mask of classes: each connected piece of these values is a cell."""
    background: int = 0
    """For a label image: the value that is no cell."""

    @property
    def name(self) -> str:
        """Its file, and its place in the file, for messages."""
        path, at, _ = self.slices[0]
        return f"{path} [{', '.join(map(str, at))}]" if any(at) else path


@dataclass(frozen=True, slots=True)
class Movie:
    """One field of view over time."""

    key: FieldKey
    shape: tuple[int, int]
    """(y, x), the same in every channel."""
    dtype: str
    """That of the label-free channel. The planes of other channels state their own."""
    planes: dict[str, dict[int, Plane]]
    """By channel, then by frame in rising order. A missed scan has no entry."""
    in_place: bool = False
    """True for OME-Zarr, which needs no copy."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """Everything that `scan` found."""

    movies: dict[FieldKey, Movie]
    """In order of plate, row, column and field. Each has at least one label-free plane."""
    channels: tuple[str, ...]
    channel: str
    """The label-free one."""
    times_h: dict[str, tuple[float, ...]]
    """For each plate, the time of every frame, missed or not. NaN with no interval."""
    pixel_size_um: float | None
    interval_min: float | None
    notes: tuple[str, ...] = ()
    layout: str = ""
    """The convention that the files follow, in words."""

    @property
    def n_frames(self) -> int:
        """Of all fields, without missed scans."""
        return sum(len(movie.planes[self.channel]) for movie in self.movies.values())
