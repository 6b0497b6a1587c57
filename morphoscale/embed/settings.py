"""Settings of the trajectory embedding."""

from typing import Annotated, Literal

from pydantic import Field

from morphoscale.section import OneOrMany, Section

MAX_LENGTH = 64

Length = Annotated[int, Field(ge=1, le=MAX_LENGTH)]
Dimensions = Annotated[int, Field(ge=1, le=5)]


class SpaceSettings(Section):
    """What decides a snippet's vector, and so the hits. Nothing here concerns the map."""

    length: Length = 8
    """Frames in a snippet. 1 is a snapshot."""
    features: Annotated[tuple[str, ...], OneOrMany, Field(min_length=1)] = ("appearance", "motion")
    """Columns of the cell table, patterns such as `zernike_*`, or groups: `appearance` (all that
    are measured in one frame), `motion`, `paper` (the 91 of Copperman et al.), and `codes`
    (learned ones, which switches the `encode` stage on)."""
    standardise: bool = True
    """Give every feature of appearance the same variance before PCA."""
    components: int = Field(10, ge=1, le=32)
    """Principal components of appearance kept for each frame."""


class EmbedSettings(SpaceSettings):
    """Snippets, their map and its microstates."""

    n_neighbors: int = Field(30, ge=2, le=1000)
    """Neighbours of each snippet in UMAP's graph."""
    umap_seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the map and its microstates. Hits do not depend on it."""
    microstates: int = Field(100, ge=2, le=1000)
    """k-means cells on the map. Small data get fewer: one for every 20 snippets."""
    backend: Literal["auto", "cpu", "cuml"] = "auto"
    """What fits the map. `auto` takes cuML if a GPU worker can use it."""
    reference: str | None = None
    """The folder of an earlier run, whose scaling, map and microstates are applied unchanged."""


class SweepSettings(Section):
    """The sweep over snippet length and map dimension, which recommends a length."""

    enabled: bool = False
    """It costs nine small UMAP fits for each length and dimension, and reads no image."""
    lengths: Annotated[tuple[Length, ...], OneOrMany, Field(min_length=1)] = (1, 2, 4, 8, 16)
    """Snippet lengths to try, in frames."""
    dimensions: Annotated[tuple[Dimensions, ...], OneOrMany, Field(min_length=1)] = (2, 3)
    """Dimensions of the map to try. The recommendation comes from the first."""
