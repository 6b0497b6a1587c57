"""Settings of a screen's comparisons."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from morphoscale.section import Section


def _with_reasons(wells: object) -> object:
    if isinstance(wells, str):
        wells = wells.split(",")
    return dict.fromkeys(map(str, wells), "") if isinstance(wells, list | tuple) else wells


class ScreenSettings(Section):
    """Which wells are compared with which."""

    control: str | None = None
    """The condition that the others are compared with. Unless given, the one named `control`."""
    positive_control: str | None = None
    """A condition known to have an effect, for Z'."""
    exclude: Annotated[dict[str, str], BeforeValidator(_with_reasons)] = Field(default={})
    """Wells to leave out of every result: a list, or a table of well = "reason". `B02` is that
    well on every plate, and `plate2:B02` on one."""
