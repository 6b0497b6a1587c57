"""The one key that every table and image shares, and the columns by which rows are grouped."""

from typing import NamedTuple

MARKED_DEAD = "marked_dead"
"""In a field's links, where corrections say so: 1 for dead and 0 for alive."""

KEY_COLUMNS = ("plate", "well", "field", "frame", "label")
IMAGING_COLUMNS = {"frame_focus": "focus", "frame_brightness": "brightness"}
"""The measures of a frame that each of its cells carries, so that hits can allow for them."""
OTHER_COLUMNS = (
    *KEY_COLUMNS,
    *("time_h", "y", "x", "area_px", "on_edge", "dead", "condition", "dose", "source_track"),
    *("parent_frame", "parent_label", "track_id", "link_probability", "step_px"),
    *("cluster", "community", "code_umap_1", "code_umap_2"),
    *("umap_1", "umap_2", "microstate", "novel"),
    *("state", "state_probability", "fits_no_state", "link_doubted"),
    *("drift_y", "drift_x", MARKED_DEAD, *IMAGING_COLUMNS),
)
"""The columns of a cell table that are not features."""
WELL = ["plate", "well"]
FIELD = [*WELL, "field"]
TREATMENT = ["condition", "dose"]

UNMAPPED = "unmapped"
"""The condition of an imaged well that the plate map leaves out."""
POOLED = "(all)"
"""In place of a condition, in rows about the whole run."""


class FieldKey(NamedTuple):
    """One field of view: the unit in which work is done and stored."""

    plate: str
    """Any text; "1" if the plate has no name."""
    well: str
    """Row letters and a column of at least two digits: "B02"."""
    field: int
    """Counted from 1."""

    def __str__(self) -> str:
        return f"plate {self.plate}, well {self.well}, field {self.field}"
