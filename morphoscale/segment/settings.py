"""Settings of the segmentation stage."""

from pydantic import Field

from morphoscale.section import Section
from morphoscale.segment.cellpose_settings import CellposeSettings


class SegmentSettings(Section):
    """How cells are found, unless masks are given."""

    model: str = Field("builtin", min_length=1)
    """`builtin`, `cellpose`, or the path of a file written by `morphoscale train`."""

    cell_diameter_px: float | None = Field(None, ge=8, le=1000)
    """Diameter in pixels of a disc with the median cell's area. Found from the images if unset."""

    cellpose: CellposeSettings = CellposeSettings()
