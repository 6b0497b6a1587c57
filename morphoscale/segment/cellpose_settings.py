"""Settings of the Cellpose segmenter."""

from pydantic import Field

from morphoscale.section import Section


class CellposeSettings(Section):
    """Read when the segmenter is `cellpose`."""

    weights: str = Field("cpsam_v2", min_length=1)
    """`cpsam_v2`, `cpsam`, `cpdino`, `cpdino-vitb`, or the path of your own Cellpose 4 weights."""

    rounds: int = Field(1, ge=1, le=10)
    """The most passes over a frame. Each further pass blanks the cells found so far and looks again
    at another diameter, as in Copperman et al. 2023."""
