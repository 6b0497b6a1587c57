"""The routes that make, undo and list corrections. No other route writes."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import TypeAdapter, ValidationError

from morphoscale.corrections import Approve, Correction, Edit
from morphoscale.corrections.edits import OF_LABELS
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.lock import InUseError
from morphoscale.store.published import outdated
from morphoscale.viewer import doubts, memory
from morphoscale.viewer.open_run import OpenRun
from morphoscale.viewer.parameters import Frame, TheField, TheRun
from morphoscale.viewer.responses import plain

router = APIRouter(prefix="/api/edit")

MOST_BYTES = 256 * 1024
"""Room for an outline of 10,000 points."""
PAGE = 100

_EDIT: TypeAdapter[Edit] = TypeAdapter(Edit)


async def _edit(request: Request) -> Edit:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_BYTES:
            raise InputError(f"A correction may be at most {MOST_BYTES // 1024} kB.")
    try:
        return _EDIT.validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{name}: " for name in first["loc"][1:2])
        raise InputError(f"This correction cannot be made. {where}{first['msg']}.") from None


@router.post("/add")
def add(run: TheRun, edit: Annotated[Edit, Depends(_edit)]) -> Response:
    return _changed(run, run.corrections.add(edit, update=False))


@router.post("/approve-mask")
def approve_mask(run: TheRun, field: TheField, frame: Frame, label: int) -> Response:
    """A box of one of its pixels approves a mask, and none of its neighbours."""
    if not len(pixels := np.argwhere(field.labels(frame) == label)) or not label:
        raise InputError(f"Frame {frame} has no mask {label}.")
    y, x = pixels[len(pixels) // 2].tolist()
    return add(run, Approve(**field.key._asdict(), frame=frame, box=(y, x, y + 1, x + 1)))


@router.post("/undo")
def undo(run: TheRun, id: Annotated[str, Query(max_length=100)]) -> Response:
    return _changed(run, run.corrections.undo(id, update=False))


@router.post("/update")
def update(run: TheRun, field: TheField) -> Response:
    """Measure and track a corrected field again. The page asks after it has drawn the edit."""
    try:
        run.corrections.update(field.key)
    except InUseError:
        return plain({"done": False})
    finally:
        run.forget(field.key)
        memory.give_back()
    return plain({"done": True})


@router.get("/list")
def of_run(run: TheRun, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    return plain(_listed(run, None, start))


@router.get("/field-list")
def of_field(run: TheRun, field: TheField) -> Response:
    edits = (correction.edit for correction in run.corrections.list(field.key))
    approved = [edit for edit in edits if isinstance(edit, Approve)]
    return plain({**_listed(run, field.key, 0), "approved": approved})


@router.get("/behind")
def results_are_behind(run: TheRun) -> Response:
    """Whether corrections were made or undone that the results do not hold yet."""
    manifest = run.manifest
    return plain(bool(set(outdated(run.folder, manifest)) - {*manifest.outdated, "corrections"}))


@router.get("/doubts")
def run_doubts(run: TheRun, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    return plain(doubts.next_fields(run, start))


@router.get("/field-doubts")
def field_doubts(run: TheRun, field: TheField) -> Response:
    return plain(doubts.open_doubts(run, field))


def _changed(run: OpenRun, correction: Correction) -> Response:
    run.forget(correction.key)
    return plain(
        {
            "id": correction.id,
            "sentence": correction.sentence,
            "field": correction.key and correction.key._asdict(),
            "frame": correction.frame,
            "changes_cells": correction.kind in OF_LABELS,
        }
    )


def _listed(run: OpenRun, key: FieldKey | None, start: int) -> dict[str, Any]:
    """Those that no longer apply, and then the newest first."""
    table = run.corrections.table(key)[::-1].sort_values("applied", kind="stable")
    page = table[start : start + PAGE].drop(columns="condition").astype(object)
    rows = page.where(page.notna(), None).to_dict("records")
    return {"rows": rows, "total": len(table), "unapplied": len(table) - table["applied"].sum()}
