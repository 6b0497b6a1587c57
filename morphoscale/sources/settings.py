"""Settings for reading images and plate maps."""

import re
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from morphoscale.section import OneOrMany, Section

Projection: TypeAlias = Literal["max", "mean", "min"]
Colour: TypeAlias = Literal["red", "green", "blue", "mean", "max"]

PATTERN_GROUPS = ("plate", "well", "row", "column", "field", "channel", "z", "frame")


class InputSettings(Section):
    """What the files do not say themselves."""

    channel: str | None = None
    """The label-free channel. Needed when there are several and no name says which it is."""
    pixel_size_um: float | None = Field(default=None, gt=0)
    """The width of a pixel in micrometres, in place of the one in the files."""
    interval_min: float | None = Field(default=None, gt=0)
    """Minutes from one frame to the next, in place of the times in the files."""
    stills: bool = False
    """Each image is a field of its own, and nothing is tracked. The cells get clusters."""
    z: PositiveInt | Projection | None = None
    """For a z-stack: one plane, counted from 1, or the projection `max`, `mean` or `min`."""
    colour: Colour | None = None
    """For label-free images in real colour: `red`, `green`, `blue`, or their `mean` or `max`."""
    axes: str | None = Field(default=None, pattern="^[TCZ]{1,3}$")
    """The axes of a TIFF stack before y and x, slowest first, if the file has them wrong: `TC`."""
    scene: PositiveInt | None = None
    """Read only this scene of a file that holds several, counted from 1."""
    acquisition: NonNegativeInt | None = None
    """Read only the acquisition with this id from an OME-Zarr plate."""
    cell_values: Annotated[tuple[NonNegativeInt, ...], OneOrMany] = ()
    """For masks of classes: the values that mark cells. Each connected piece is one cell."""
    check_content: bool = True
    """Refuse frames that look like several movies, and masks whose labels do not look like cells.
    If false, the order of the files and the values in the masks are taken as they are."""
    pattern: str | None = None
    """A regular expression searched in each image's path below the input folder, with any of the
    named groups `plate`, `well` (or `row` and `column`), `field`, `channel`, `z` and `frame`."""
    condition_columns: Annotated[tuple[str, ...], OneOrMany] = ()
    """The plate map's columns that together make the condition, if not `condition`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in plate maps and track tables, for numbers such as 1,250."""

    @field_validator("pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        if pattern is None:
            return None
        try:
            groups = set(re.compile(pattern).groupindex)
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        if not groups or not groups <= set(PATTERN_GROUPS):
            raise ValueError(
                f"name its groups from {', '.join(PATTERN_GROUPS)}, as in (?P<well>[A-P]\\d+)"
            )
        if ("row" in groups) != ("column" in groups):
            raise ValueError("the groups row and column go together")
        return pattern
