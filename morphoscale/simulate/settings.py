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
            raise InputError(f"--{fault['loc'][0]} {fault['input']}: {fault['msg']}.") from None
        most = spec.area_px // _LEAST_PX_PER_CELL
        if spec.first_cells > most:
            raise InputError(
                f"--cells {spec.cells}: at most {most} cells fit in a frame of {spec.size[0]} x "
                f"{spec.size[1]} pixels. Ask for fewer cells or a larger --size."
            )
        return spec
