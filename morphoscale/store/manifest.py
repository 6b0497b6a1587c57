"""run.json: what was asked for, with what, and how far it has come."""

from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel

from morphoscale.keys import FieldKey
from morphoscale.store.field import Group

FORMAT = "morphoscale-run"
FORMAT_VERSION = 2

Stage = Literal[
    "ingest", "calibrate", "segment", "measure", "track", "encode", "embed", "analyze", "report"
]
STAGES: tuple[Stage, ...] = get_args(Stage)

PROVISIONAL = (
    "The map and the states were fitted a few scans ago, and describe the cells seen since too. "
    "They are refitted once scans stop coming, or by `morphoscale resume`."
)


class PublishedTable(NamedTuple):
    step: str
    file: str
    """Its typed Parquet copy, below the run folder."""
    csv: str
    """The checksum of results/<name>.csv."""


class Manifest(BaseModel):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION

    # How the run was asked for

    input: str = ""
    masks: str | None = None
    plate_map: str | None = None
    given: dict[str, Any] = {}
    """The settings that the user chose, which `resume` starts from."""
    functions: dict[str, list[str]] = {}
    """The names of the Python functions that it was given, by the option that took them."""
    settings: dict[str, Any] = {}
    """Every setting, seeds included."""
    corrections: list[str] = []
    """The ids of those that there were when it started."""

    # What it was made with

    versions: dict[str, str] = {}
    weights: dict[str, str] = {}
    """SHA-256 of each model file used."""
    choices: dict[str, str] = {}
    """What each "auto" came to."""
    pixel_size_um: float | None = None
    interval_min: float | None = None
    channel: str | None = None
    """The label-free channel; None when the input was a table of tracks."""
    calibration: dict[str, Any] | None = None
    fields: list[FieldKey] = []
    sample: dict[str, str] = {}
    """Digests of a few parts of the input, by which it is recognised when it has moved."""

    # How far it has come

    completed: list[Stage] = []
    steps: dict[str, str] = {}
    """The digest of each step that is done; empty for one that the settings do not call for."""
    groups: list[Group] = []
    """The column groups that those steps left."""
    tables: dict[str, PublishedTable] = {}
    outdated: list[str] = []
    """The tables, and perhaps "report", that belong to earlier settings or inputs."""
    earlier_settings: dict[str, Any] = {}
    """Those settings, while anything is `outdated`."""
    notes: dict[str, list[str]] = {}
    """What the user should know, by topic."""
    failures: dict[str, str] = {}
    """The error of each field that was given up."""
    recovered: dict[str, dict[int, int]] = {}
    """By field and frame: how often a file that had been unreadable could be read after all."""
    task_seconds: dict[str, float] = {}
    """Time spent in each stage's tasks, summed over workers and over resumed runs."""

    @property
    def is_provisional(self) -> bool:
        """Whether a watch has kept models of earlier scans."""
        return "provisional" in self.notes

    @property
    def good_fields(self) -> list[FieldKey]:
        return [key for key in self.fields if str(key) not in self.failures]
