"""What the user chooses about tracking, and what calibration measures for it."""

from typing import Literal

from pydantic import Field

from morphoscale.section import Section


class TrackSettings(Section):
    """How drift is measured and how cells are linked."""

    tracker: Literal["lineage", "copperman", "upside"] = "lineage"
    """`lineage` explains each frame as a whole, with divisions and gaps. `copperman` is the
    tracker of Copperman et al. 2023. `upside` links only isolated cells, as
    Nguyen et al. 2021 do."""
    drift: Literal["correlation", "stackreg", "none"] = "correlation"
    """`correlation` weighs the background against the cells. `stackreg` registers the cells'
    silhouettes with pystackreg, as the paper does. `none` takes the stage to be still."""
    max_gap_frames: int = Field(2, ge=0, le=10)
    """`lineage`: the most frames in a row that a cell may be missing and keep its track."""
    mend: bool = True
    """Undo the segmenter's brief splits, merges and misses in the labels, from the whole movie.
    Masks from files or from a function are never changed."""
    deaths: bool = True
    """`lineage`: call cells `dead` that shrink, gain contrast and stop moving for good.
    `latent.dead_model` takes its place where it is given."""
    max_step_px: float = Field(45, gt=0)
    """`copperman`: the farthest a cell may be from its parent, in pixels."""
    cluster_area_px: int = Field(10_000, gt=0)
    """`copperman`: touching cells that cover more pixels than this are registered as a cluster."""
    pair_isolation_px: float = Field(40, ge=0)
    """`upside`: a cell is linked only if no other in its frame is this near, in pixels."""
    pair_step_px: float = Field(60, gt=0)
    """`upside`: its successor, the nearest cell of the next frame, must be nearer than this."""
    pair_rival_px: float = Field(70, ge=0)
    """`upside`: the second nearest cell of the next frame must be farther than this."""

    @property
    def calls_deaths(self) -> bool:
        return self.deaths and self.tracker == "lineage"

    @property
    def links_all_cells(self) -> bool:
        """Whether a cell without a link is a sign of trouble."""
        return self.tracker != "upside"


class TrackScales(Section):
    """How the cells of a run change from one frame to the next. The same for every field.

    A size is the logarithm of an area. An elongation is a vector, 0 long for a disc and 1 for a
    line. The defaults stand where there are too few cells to measure.
    """

    step_px: float = Field(gt=0)
    """The scale of a step along each axis, apart from drift and the neighbours' flow."""
    spacing_px: float = Field(gt=0)
    """The side of the square that a cell has to itself where cells are."""
    growth: float = 0.0
    """The median change in size."""
    size_change: float = Field(0.15, gt=0)
    """The scale of a cell's change in size."""
    size_spread: float = Field(0.4, gt=0)
    """The scale of differences in size between cells."""
    shape_change: float = Field(0.15, gt=0)
    """The scale of a cell's change in elongation."""
    shape_spread: float = Field(0.3, gt=0)
    """The scale of differences in elongation between cells."""
    cover: float = Field(0.5, ge=0, le=1)
    """The median share of a cell that it covers again in the next frame."""
    division_rate: float = Field(0.02, gt=0, lt=1)
    """The share of cells that divide."""
    loss_rate: float = Field(0.02, gt=0, lt=1)
    """The share of cells that vanish, away from the image's edge."""
    arrival_rate: float = Field(0.02, gt=0, lt=1)
    """The share of cells that appear without a parent, away from the image's edge."""
