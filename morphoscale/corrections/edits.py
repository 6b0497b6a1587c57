"""The kinds of correction, as a user asks for them: by the label numbers that are shown now."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, model_validator

from morphoscale.corrections.region import Point, Region
from morphoscale.dynamics.settings import Name

MOST_POINTS = 10_000
"""Of an outline or a line."""

Label = Annotated[int, Field(gt=0, lt=2**32)]


class Cell(NamedTuple):
    frame: NonNegativeInt
    label: Label


class _Edit(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    pass


class _InWell(_Edit, frozen=True):
    well: str
    plate: str | None = None
    """Needed only if the run has several."""


class _InField(_InWell, frozen=True):
    field: PositiveInt = 1


class _InFrame(_InField, frozen=True):
    frame: NonNegativeInt


class Delete(_InFrame, frozen=True):
    """Remove a mask."""

    kind: Literal["delete"] = "delete"
    label: Label


class Add(_InFrame, frozen=True):
    """Draw a mask, as a polygon or as pixels. It takes those pixels from any other mask."""

    kind: Literal["add"] = "add"
    polygon: tuple[Point, ...] | None = Field(default=None, min_length=3, max_length=MOST_POINTS)
    region: Region | None = None
    replaces: Label | None = None
    """The mask that it redraws."""
    label: Label | None = None
    """The number to give it, if that is free."""

    @model_validator(mode="after")
    def _check_one_outline(self) -> Self:
        if (self.polygon is None) == (self.region is None):
            raise ValueError("give either a polygon or a region")
        return self


class Merge(_InFrame, frozen=True):
    """Make one cell of several masks."""

    kind: Literal["merge"] = "merge"
    labels: tuple[Label, ...] = Field(min_length=2, max_length=MOST_POINTS)

    @model_validator(mode="after")
    def _check_different(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("a mask cannot be merged with itself")
        return self


class Split(_InFrame, frozen=True):
    """Cut a mask in two along a line."""

    kind: Literal["split"] = "split"
    label: Label
    line: tuple[Point, ...] = Field(min_length=2, max_length=MOST_POINTS)


class Link(_InField, frozen=True):
    """These are the same cell. Any other child of the parent loses its link."""

    kind: Literal["link"] = "link"
    parent: Cell
    child: Cell

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.child.frame <= self.parent.frame:
            raise ValueError("the child must be in a later frame than its parent")
        return self


class Unlink(_InFrame, frozen=True):
    """Break the link from this cell to its parent."""

    kind: Literal["unlink"] = "unlink"
    label: Label


class Divide(_InField, frozen=True):
    """The mother's children are these two and no others."""

    kind: Literal["divide"] = "divide"
    mother: Cell
    daughters: tuple[Cell, Cell]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if min(cell.frame for cell in self.daughters) <= self.mother.frame:
            raise ValueError("the daughters must be in a later frame than their mother")
        if self.daughters[0] == self.daughters[1]:
            raise ValueError("the daughters must be two cells")
        return self


class Death(_InFrame, frozen=True):
    """The cell is dead from this frame on, and alive before."""

    kind: Literal["death"] = "death"
    label: Label
    dead: bool = True
    """False says instead that the cell's whole track is alive."""


class Exclude(_InWell, frozen=True):
    """Leave a well, one of its fields or one frame of a field out of every result."""

    kind: Literal["exclude"] = "exclude"
    field: PositiveInt | None = None
    frame: NonNegativeInt | None = None
    reason: str = Field(default="", max_length=500)

    @model_validator(mode="after")
    def _check_field(self) -> Self:
        if self.frame is not None and self.field is None:
            raise ValueError("give the field that the frame is in")
        return self


class NameState(_Edit, frozen=True):
    """Name a state. The name follows the state's cells, whatever number they are given later."""

    kind: Literal["name_state"] = "name_state"
    state: PositiveInt
    name: Name


class Approve(_InFrame, frozen=True):
    """The masks here are right as they are now. It is for training, and changes no result."""

    kind: Literal["approve"] = "approve"
    box: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    """(top, left, bottom, right), without the last row and column. By default the whole frame."""


MaskEdit = Delete | Add | Merge | Split
LinkEdit = Link | Unlink | Divide | Death
Edit = Annotated[MaskEdit | LinkEdit | Exclude | NameState | Approve, Field(discriminator="kind")]

MASK_KINDS = ("delete", "add", "merge", "split")
LINK_KINDS = ("link", "unlink", "divide", "death")
OF_LABELS = (*MASK_KINDS, "exclude")
"""The kinds that change a field's label images or their records."""
OF_TABLES = {"features": ("exclude",), "links": ("exclude", *LINK_KINDS)}
"""And those that change each column group of a table of tracks."""
