"""What the user asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from morphoscale.config import Settings
from morphoscale.features.properties import Property
from morphoscale.functions import function_name
from morphoscale.segment.function_segmenter import SegmentFunction
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import STAGES, Stage


@dataclass(frozen=True)
class Request:
    """Every path is absolute."""

    input: str
    folder: RunFolder
    settings: Settings
    masks: str | None = None
    plate_map: str | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    """The part of the settings that the user chose."""
    segmenter: SegmentFunction | None = None
    properties: tuple[Property, ...] = ()
    until: Stage = "report"
    overwrite: bool = False
    share: tuple[int, int] | None = None
    """Which of how many shares of the fields to do, counted from 1."""
    provisional: bool = False
    """Whether more scans are expected, so that a recent map and states will do."""

    @property
    def stages(self) -> tuple[Stage, ...]:
        stages = STAGES[: STAGES.index(self.until) + 1]
        return stages[: STAGES.index("track") + 1] if self.share else stages

    @property
    def functions(self) -> dict[str, list[str]]:
        given = {"segmenter": [self.segmenter], "extra_properties": self.properties}
        return {
            option: names
            for option, functions in given.items()
            if (names := [function_name(each) for each in functions if each])
        }
