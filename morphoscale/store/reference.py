"""A frozen reference: an earlier run whose model is applied to this one unchanged."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from morphoscale.analysis.states.state_model import StateModel
from morphoscale.config import Settings
from morphoscale.embed.saved import FORMAT_VERSION
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.latent.names import code_kind
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest
from morphoscale.store.models import (
    ATLAS,
    CARD,
    CODE_MODEL,
    SPACE,
    STATES,
    ModelCard,
    read_state_model,
)
from morphoscale.track.names import MOTION

SCALE_TOLERANCE = 0.02
"""Between pixel sizes or intervals. Real acquisition times wander by about this much."""

COPIES = {
    file: file.replace("model/", "model/reference/") for file in (SPACE, ATLAS, CODE_MODEL, CARD)
}
"""Where a run keeps its own copy of each file. That of the card holds a `Reference`'s facts."""


class Facts(BaseModel):
    source: str
    card: ModelCard
    calibration: dict[str, Any] | None
    zernike_disc: str
    pixel_size_um: float | None
    interval_min: float | None
    states: StateModel | None


@dataclass(frozen=True)
class Reference:
    facts: Facts
    files: dict[str, bytes]
    """The space, the atlas and, if snippets hold codes, the VAEs."""

    @classmethod
    def of(cls, facts: Facts, root: Location, paths: dict[str, str]) -> Self:
        has_codes = any(map(code_kind, facts.card.features))
        files = {}
        for name in (SPACE, ATLAS, CODE_MODEL) if has_codes else (SPACE, ATLAS):
            file = root / paths.get(name, name)
            if name != CODE_MODEL:
                file.read_arrays()
            with file.vouched():
                files[name] = file.read_bytes()
        return cls(facts, files)

    @property
    def calibration(self) -> dict[str, Any] | None:
        return self.facts.calibration

    @property
    def card(self) -> ModelCard:
        return self.facts.card

    @property
    def states(self) -> StateModel | None:
        return self.facts.states

    def check_fit(
        self, appearance: Sequence[str], ours: Inventory | TrackTable, settings: Settings
    ) -> None:
        theirs = self.facts
        problem = f"embed.reference: the model in {theirs.source} does not fit this input."
        if missing := sorted(set(self.card.features) - {*appearance, *MOTION}):
            raise InputError(
                f'{problem} It needs the feature "{missing[0]}", which these cells lack.'
            )
        if theirs.zernike_disc != settings.features.zernike_disc:
            raise InputError(
                f"{problem} It was measured with --set features.zernike_disc="
                f"{theirs.zernike_disc}. Use the same."
            )
        scales = [
            ("pixel size", "um", "--pixel-size", ours.pixel_size_um, theirs.pixel_size_um),
            ("interval", "min", "--interval", ours.interval_min, theirs.interval_min),
        ]
        for name, unit, option, here, there in scales:
            if here and there and not math.isclose(here, there, rel_tol=SCALE_TOLERANCE):
                raise InputError(
                    f"{problem} Its {name} is {there:g} {unit}, and here it is {here:g} {unit}. "
                    f"Correct it with {option}, or run without the reference."
                )


def read_reference(path: str | None, folder: RunFolder) -> Reference | None:
    """The run that `embed.reference` names; or this run's copy, if that has less to give now."""
    if not path:
        return None
    theirs = RunFolder(Location.of(path))
    copy = _read_copy(folder, theirs.root.url)
    if copy and theirs == folder:
        return copy
    try:
        reference = _read_run(theirs)
    except DamagedFileError as error:
        if not copy:
            raise InputError(f"embed.reference: {error}") from None
        return copy
    if copy and (not reference or (not reference.states and reference.files == copy.files)):
        return copy
    if not reference:
        raise InputError(
            f"embed.reference: {path} holds no embedding. Name the output folder of a finished "
            "run that had snippets."
        )
    return reference


def _read_copy(folder: RunFolder, source: str) -> Reference | None:
    with suppress(DamagedFileError, ValidationError):
        facts = Facts.model_validate((folder.root / COPIES[CARD]).read_json())
        if facts.source == source:
            return Reference.of(facts, folder.root, COPIES)
    return None


def _read_run(run: RunFolder) -> Reference | None:
    manifest = run.read_manifest()
    if not (manifest and "embed" in manifest.completed and (run.root / CARD).exists()):
        return None
    with (run.root / CARD).vouched(ValidationError):
        card = ModelCard.model_validate((run.root / CARD).read_json())
    if card.format_version != FORMAT_VERSION:
        raise InputError(
            f"embed.reference: the model in {run.root} has format version {card.format_version}, "
            f"and this release applies version {FORMAT_VERSION}. Upgrade morphoscale."
        )
    facts = Facts(
        source=run.root.url,
        card=card,
        calibration=manifest.calibration,
        zernike_disc=manifest.settings["features"]["zernike_disc"],
        pixel_size_um=manifest.pixel_size_um,
        interval_min=manifest.interval_min,
        states=_read_states(run, manifest),
    )
    return Reference.of(facts, run.root, {})


def _read_states(run: RunFolder, manifest: Manifest) -> StateModel | None:
    current = {n: t.file for n, t in manifest.tables.items() if n not in manifest.outdated}
    if not {"microstates", "states"} <= current.keys():
        return None
    states = run.steps.read_table(current["states"])
    names = dict(zip(states["state"].tolist(), states["name"], strict=True))
    if (run.root / STATES).exists():
        return read_state_model(run.root).model_copy(update={"names": names})
    # Format 1 has only the paper's states, and holds them in its tables.
    microstates = run.steps.read_table(current["microstates"])
    return StateModel(
        numbers=microstates["state"].tolist(),
        core=microstates["core"].tolist(),
        dead_end=next(iter(states.loc[states["tracks_end"], "state"]), None),
        names=names,
    )
