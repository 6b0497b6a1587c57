"""Settings for reading tables of tracked cells."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from morphoscale.section import OneOrMany, Section

TrackColumn: TypeAlias = Literal[
    "track", "frame", "time", "x", "y", "plate", "well", "field", "condition", "dose", "parent"
]


class TableSettings(Section):
    """How to read a table of tracked cells."""

    columns: dict[TrackColumn, str] = Field(default_factory=dict)
    """The table's own names for `track`, `frame`, `time`, `x`, `y`, `plate`, `well`, `field`,
    `condition`, `dose` and `parent`, as in `table.columns.plate=donor`. `""` says it has none."""
    features: Annotated[tuple[str, ...], OneOrMany] = ()
    """The columns that describe a cell. No other column is used as a feature."""
    annotations: Annotated[tuple[str, ...], OneOrMany] = ()
    """Columns to carry along to the table of cells. They play no part in the analysis."""
    max_step: float | None = Field(default=None, gt=0)
    """The longest step in one frame that is a link, in the unit of the table's positions. By
    default 20 times the field's long steps."""
    remove_drift: bool = True
    """Take jumps and shaking of a whole field for drift of the stage, and not for motion."""
