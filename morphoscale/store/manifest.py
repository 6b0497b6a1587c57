"""run.json: what was asked for, with what, and how far it has come."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ValidationError

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.location import Location

FORMAT = "morphoscale-run"
FORMAT_VERSION = 1

Stage = Literal[
    "ingest", "calibrate", "segment", "measure", "track", "encode", "embed", "analyze", "report"
]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Manifest(BaseModel):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    input: str = ""
    masks: str | None = None
    plate_map: str | None = None
    job: str = ""
    """The digest of the inputs and settings that `completed` refers to."""
    completed: list[Stage] = []
    settings: dict[str, Any] = {}
    """Every setting, seeds included."""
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
    notes: dict[str, list[str]] = {}
    """What the user should know, by the stage that found it."""
    failures: dict[str, str] = {}
    """The error of each field that was given up."""
    task_seconds: dict[str, float] = {}
    """Time spent in each stage's tasks, summed over workers and over resumed runs."""
    fields: list[FieldKey] = []


def read_manifest(root: Location) -> Manifest | None:
    """The folder's run.json, or None if it has none that morphoscale wrote."""
    file = root / "run.json"
    try:
        content = file.read_json()
    except (ValueError, NotADirectoryError, IsADirectoryError):
        return None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return None
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {content.get('format_version')}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade morphoscale."
        )
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{file} is damaged at {first['loc'][0]!r}: {first['msg']}.") from None
