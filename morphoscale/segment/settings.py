"""Settings of the segmentation stage."""

from typing import Self

from pydantic import Field, model_validator

from morphoscale.section import Section
from morphoscale.segment.arithmetic import Arithmetic
from morphoscale.segment.cellpose_settings import CellposeSettings


class ForegroundSettings(Section):
    """The foreground step of Copperman et al. 2023. Off unless it is given a source."""

    scribbles: str | None = None
    """Label images for some frames, named like them: 1 on cells, 2 on background, 0 elsewhere."""
    probabilities: str | None = None
    """ilastik's "Probabilities" export for every frame, laid out like the images."""
    cell_class: int = Field(1, ge=1)
    """The number of the cells' label in ilastik."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.scribbles and self.probabilities:
            raise ValueError("give scribbles or probabilities, not both")
        return self


class SegmentSettings(Section):
    """How cells are found, unless masks are given."""

    model: str = Field("builtin", min_length=1)
    """`builtin`, `cellpose`, or the path of a file written by `morphoscale train`.
    `cellpose_if_available` takes `builtin`, and says so, if Cellpose cannot be had."""

    cell_diameter_px: float | None = Field(None, ge=8, le=1000)
    """Diameter in pixels of a disc with the median cell's area. Found from the images if unset."""

    arithmetic: Arithmetic | None = None
    """`int8` or `float32`, for `builtin` and trained networks. If unset, that of the reference, or
    else `int8`. A network from release 0.1.0 always runs in `float32`."""

    adapt: bool = True
    """Where `builtin` is out of its depth, fit it to the run's own movies, and keep the result if
    held-out frames get more consistent."""

    cellpose: CellposeSettings = CellposeSettings()
    foreground: ForegroundSettings = ForegroundSettings()
