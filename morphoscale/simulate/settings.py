"""The size and the seed of a simulated screen."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic.functional_validators import ModelWrapValidatorHandler

from morphoscale.errors import InputError
from morphoscale.section import Section

INTERVAL_MIN = 30
"""Minutes between frames."""

_USUAL_PX_PER_CELL = 4096
_LEAST_PX_PER_CELL = 600
_SURROUND_PX = 80

Side = Annotated[int, Field(ge=64, le=12_000)]


class ScreenSpec(Section):
    """What `morphoscale simulate` makes. Impossible values raise `InputError`."""

    wells: int = Field(default=12, ge=1, le=384)
    """Wells on the plate. Those after the sixteenth add a dose series."""
    fields: int = Field(default=2, ge=1, le=99)
    """Fields of view in each well."""
    frames: int = Field(default=72, ge=1, le=2000)
    """Frames in each movie, 30 minutes apart."""
    cells: int | None = Field(default=None, ge=0)
    """Cells in a field's first frame. Unless given, one for every 64 x 64 pixels."""
    size: tuple[Side, Side] = (640, 640)
    """Height and width of a frame, in pixels."""
    seed: int = Field(default=0, ge=0)
    """The same seed gives the same screen."""
    flatness: float = Field(default=0, ge=0, le=1)
    """How wide, thin and faint the cells are, unless they have rounded up."""
    sheets: bool = False
    """Cells grow in islands, with no gaps between them."""
    mitosis_frames: int = Field(default=1, ge=1, le=10)
    """Frames that a mother takes to round up, and her daughters to spread again."""
    debris: float = Field(default=0, ge=0, le=10)
    """Clumps of debris for every 100 x 100 pixels. Half of them float."""
    focus_drift_px: float = Field(default=0, ge=0, le=10)
    """The greatest blur, as the focus wanders."""
    open_edges: bool = False
    """Cells enter and leave the field."""

    @property
    def surround_px(self) -> int:
        """How far the culture reaches beyond each edge of the frame."""
        return _SURROUND_PX * self.open_edges

    @property
    def culture_size(self) -> tuple[int, int]:
        """Height and width of the frame with its surround."""
        return self.size[0] + 2 * self.surround_px, self.size[1] + 2 * self.surround_px

    @property
    def area_px(self) -> int:
        """Pixels in one frame."""
        return self.size[0] * self.size[1]

    @property
    def first_cells(self) -> int:
        """Cells in a field's first frame."""
        return self.area_px // _USUAL_PX_PER_CELL if self.cells is None else self.cells

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_the_impossible(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            spec = validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            option = str(fault["loc"][0]).replace("_", "-")
            raise InputError(f"--{option} {fault['input']}: {fault['msg']}.") from None
        most = spec.area_px // _LEAST_PX_PER_CELL
        if spec.first_cells > most:
            raise InputError(
                f"--cells {spec.cells}: at most {most} cells fit in a frame of {spec.size[0]} x "
                f"{spec.size[1]} pixels. Ask for fewer cells or a larger --size."
            )
        return spec
