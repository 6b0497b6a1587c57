"""Settings of a screen's comparisons."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from morphoscale.section import OneOrMany, Section


def _with_reasons(wells: object) -> object:
    if isinstance(wells, str):
        wells = wells.split(",")
    return dict.fromkeys(map(str, wells), "") if isinstance(wells, list | tuple) else wells


class DesignSettings(Section):
    """The keywords of a `PlateDesign`."""

    control: str | None = None
    """The condition that the others are compared with. Unless given, the one named `control`."""
    positive_control: str | None = None
    """A condition known to have an effect, for Z'."""
    controls: dict[str, str] = Field(default={})
    """Conditions with a control of their own, as a table of condition = "its vehicle". Unless
    given, a column `vehicle` or `control` of the plate map that names conditions."""
    contrasts: dict[str, tuple[str, str]] = Field(default={})
    """Further comparisons, as a table of name = ["condition", "what it is compared with"]."""
    strata: Annotated[tuple[str, ...] | None, OneOrMany] = None
    """Columns of the plate map, such as the cell line. Each stratum is compared with its own
    controls. Unless given, any column in which the controls clearly differ; `[]` for none."""
    replicate: str | None = None
    """The column of the plate map that names the independent unit, such as a dish or a day.
    Unless given, the well."""
    position: bool = True
    """Allow for rows, columns, the edge and smooth trends on the plate."""
    dosing_time_h: float | None = None
    """When the treatments were added. Each well's frames before it are its baseline."""
    window_h: tuple[float, float] | None = None
    """The first and the last hour that hits are tested in."""


class ScreenSettings(DesignSettings):
    """Which wells are compared with which."""

    exclude: Annotated[dict[str, str], BeforeValidator(_with_reasons)] = Field(default={})
    """Wells to leave out of every result: a list, or a table of well = "reason". `B02` is that
    well on every plate, and `plate2:B02` on one."""

    @property
    def design(self) -> dict[str, Any]:
        return self.model_dump(exclude={"exclude"})
