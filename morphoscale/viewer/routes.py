"""What the page asks for. Each runs in a thread, and none writes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import FiniteFloat

from morphoscale.keys import FieldKey
from morphoscale.report.pictures import to_grey
from morphoscale.viewer import cell, frames, hits, points, screen
from morphoscale.viewer.features import feature, features_of, usual_range, values_of
from morphoscale.viewer.frames import Region
from morphoscale.viewer.parameters import Frame, TheField, TheRun, checked_frame
from morphoscale.viewer.responses import packet, picture, plain

router = APIRouter(prefix="/api")

Pixel = Annotated[int, Query(ge=0, le=1 << 20)]


async def _region(
    field: TheField,
    top: Pixel = 0,
    left: Pixel = 0,
    bottom: Pixel = 1 << 20,
    right: Pixel = 1 << 20,
    step: Annotated[int, Query(le=1024)] = 1,
) -> Region | None:
    layout = field.layout
    return Region(top, left, bottom, right, step).within(layout.shape) if layout.channels else None


TheRegion = Annotated[Region | None, Depends(_region)]


@router.get("/status")
def status(run: TheRun) -> Response:
    """The page asks every few seconds, and so follows a run that is still going."""
    run.refresh()
    return plain({"version": run.version, "notices": screen.notices(run)})


@router.get("/run")
def overview(run: TheRun) -> Response:
    return plain(screen.overview(run))


@router.get("/hits")
def hit_list(run: TheRun, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    return plain(hits.hit_list(run.data, start))


@router.get("/well")
def well(run: TheRun, plate: str, well: str) -> Response:
    return plain(screen.well_card(run.data, plate, well))


@router.get("/field")
def about(run: TheRun, field: TheField) -> Response:
    layout = field.layout
    bounds = [-0.5, -0.5, layout.shape[0] - 0.5, layout.shape[1] - 0.5]
    if not layout.channels and len(field.cells):
        bounds = field.cells[["y", "x"]].agg(["min", "max"]).to_numpy().ravel().tolist()
    length = field.units.name(1) if layout.channels or field.units.pixel_size_um else "units"
    return plain(
        {
            "n_frames": layout.n_frames,
            "times_h": layout.times_h,
            "has_images": bool(layout.channels),
            "shape": layout.shape,
            "bounds": bounds,
            "channels": sorted(layout.channels, key=lambda name: name != layout.channel),
            "pixel": {"size": field.units.factor(1), "unit": length},
            "features": list(features_of(field).values()),
            "portrait_side": cell.portrait_side(field, run.data.diameter_px),
        }
    )


@router.get("/contrast")
def contrast(field: TheField, channel: str | None = None) -> Response:
    return plain(frames.contrast(field, channel))


@router.get("/range")
def value_range(field: TheField, name: str) -> Response:
    return plain(usual_range(values_of(field, feature(field, name).name)))


@router.get("/image")
def image(
    field: TheField,
    frame: Frame,
    region: TheRegion,
    black: FiniteFloat,
    white: FiniteFloat,
    channel: str | None = None,
) -> Response:
    pixels = frames.read_image(field, frame, channel, region) if region else None
    return picture(None if pixels is None else to_grey(pixels, black, white))


@router.get("/cells")
def cells(
    field: TheField,
    frame: Frame,
    region: TheRegion,
    value: str | None = None,
    tail: Annotated[int, Query(ge=0, le=100)] = 0,
) -> Response:
    arrays = frames.outline_arrays(field, frame, region) if region else {}
    values = values_of(field, feature(field, value).name) if value else None
    arrays |= frames.cell_arrays(field, frame, region, values, tail)
    absence = field.absence(frame) if region else ""
    return packet({"region": region and region._asdict(), "absence": absence}, arrays)


@router.get("/cell")
def life(
    field: TheField,
    frame: Frame,
    label: int,
    trace: Annotated[list[str], Query(default_factory=list, max_length=6)],
) -> Response:
    return plain(cell.life(field, frame, label, trace))


@router.get("/portrait")
def portrait(
    run: TheRun,
    plate: str,
    well: str,
    field: int,
    frame: int,
    label: Annotated[int, Query(ge=1, lt=1 << 32)],
    y: FiniteFloat,
    x: FiniteFloat,
    side: Annotated[int, Query(ge=1)],
    state: int = 0,
    channel: str | None = None,
    black: FiniteFloat = 0,
    white: FiniteFloat = 1,
) -> Response:
    seen = run.glance(FieldKey(plate, well, field))
    where = checked_frame(seen, frame), label, (y, x), side
    return picture(cell.portrait(seen, *where, state, channel, (black, white)))


@router.get("/map")
def backdrop(run: TheRun) -> Response:
    return plain(screen.backdrop(run.data))


@router.get("/points")
def sample(
    run: TheRun, across: str | None = None, up: str | None = None, treatment: str | None = None
) -> Response:
    return plain(points.sample(run, (across, up), treatment))
