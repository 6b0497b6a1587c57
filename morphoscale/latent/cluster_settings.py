"""Settings of UPSIDE's clusters and markers."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from morphoscale.section import Merges, OneOrMany, Section

MOST_EDGES = 2_000_000
"""In the neighbour graph. Each takes about 1 kB while Louvain runs."""


class LouvainSettings(Section):
    """Clusters of the learned codes, numbered from 1, largest first."""

    enabled: bool = False
    """Give every cell a `cluster`. This switches `latent.enabled` on."""
    resolution: float = Field(1.0, gt=0, le=10)
    """Lower gives fewer, larger clusters."""
    n_neighbors: int = Field(30, ge=2, le=200)
    """Neighbours of each sampled cell in the graph. At most a tenth of the sample is used."""
    sample_size: int = Field(10_000, ge=20, le=50_000)
    """Cells in the graph, drawn evenly from the wells. The others join their neighbours."""
    merge: Merges = ()
    """Groups of clusters to treat as one, such as [[2, 4]]. A group keeps its lowest number."""
    decode_sd: float = Field(3.0, gt=0, le=30)
    """How far the report exaggerates a feature before decoding it, in standard deviations."""

    @model_validator(mode="after")
    def _graph_fits(self) -> Self:
        if self.sample_size * self.n_neighbors > MOST_EDGES:
            raise ValueError(f"sample_size times n_neighbors is over {MOST_EDGES:,}: lower one")
        return self


class Gate(Section):
    """The cells whose levels lie above some limits and below others, by channel."""

    above: dict[str, float] = Field(default_factory=dict)
    below: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_hold_cells(self) -> Self:
        if not (self.above or self.below):
            raise ValueError("give a limit, as in above.CD34 = 120")
        for channel in self.above.keys() & self.below.keys():
            if self.above[channel] >= self.below[channel]:
                raise ValueError(f"no level of {channel} is both above and below these limits")
        return self


class MarkerSettings(Section):
    """Fluorescent markers, which may be imaged less often than the label-free channel."""

    enabled: bool = False
    """Measure every other channel in every cell. `channels`, `as_features` or a gate also does."""
    channels: Annotated[tuple[str, ...], OneOrMany] = ()
    """The channels to measure, if not all."""
    as_features: bool = False
    """Let the levels shape the states and hits. Otherwise they are held out, and can check them."""
    ring_px: int = Field(6, ge=1, le=50)
    """The width of the ring around a cell in which its background is read."""
    gates: dict[str, Gate] = Field(default_factory=dict, max_length=20)
    """Populations whose cluster make-up to report, by name, in the camera's grey levels:
    `markers.gates.stem = {above = {CD34 = 120}, below = {CD38 = 40}}`."""
