"""What a request may name. A field is looked up in the manifest, so no request names a file."""

from typing import Annotated

from fastapi import Depends, Request

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.viewer.open_field import OpenField
from morphoscale.viewer.open_run import OpenRun


async def _run(request: Request) -> OpenRun:
    run: OpenRun = request.app.state.run
    return run


TheRun = Annotated[OpenRun, Depends(_run)]


def _field(run: TheRun, plate: str, well: str, field: int) -> OpenField:
    return run.field(FieldKey(plate, well, field))


TheField = Annotated[OpenField, Depends(_field)]


async def _frame(field: TheField, frame: int) -> int:
    return checked_frame(field, frame)


Frame = Annotated[int, Depends(_frame)]


def checked_frame(field: OpenField, frame: int) -> int:
    if frame not in range(n_frames := field.layout.n_frames):
        raise InputError(f"{field.key} has frames 0 to {n_frames - 1}, and no frame {frame}.")
    return frame
