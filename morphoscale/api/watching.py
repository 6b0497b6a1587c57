"""A run that follows an experiment while it is being imaged."""

import math
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from distributed import Client

from morphoscale.engine.connect import connect
from morphoscale.errors import MorphoscaleError
from morphoscale.pipeline.request import Request
from morphoscale.pipeline.run import run_request
from morphoscale.sources.arrivals import arrivals
from morphoscale.sources.files import Listings, listed_as
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import PROVISIONAL

EVERY_S = 10.0
QUIET_INTERVALS = 2
"""With no new file for so many, the experiment is taken to have ended."""
USUAL_INTERVAL_MIN = 30.0


def watch(request: Request, client: Client | None, *, show_progress: bool) -> None:
    """Bring the run up to date whenever files have arrived, until Ctrl-C.

    An error ends only that attempt: the first scans are too few for some steps, and a later one
    may mend what went wrong.
    """
    request.folder.check_writable()
    cluster = nullcontext(client) if client else connect(request.settings.cluster)
    with cluster as workers:
        try:
            for listings, update in _updates(request):
                with listed_as(listings):
                    outcome = _update(update, workers, show_progress)
                if show_progress:
                    news = f"{datetime.now():%H:%M} {outcome} Waiting for more files; Ctrl-C stops."
                    print(news, file=sys.stderr)
        except KeyboardInterrupt:
            if not (manifest := request.folder.read_manifest()):
                raise  # There is no run to give back.
            if show_progress and manifest.is_provisional:
                print(PROVISIONAL, file=sys.stderr)


def _updates(request: Request) -> Iterator[tuple[Listings, Request]]:
    """The files for each update, which is provisional while scans keep coming."""
    paths = [path for path in (request.input, request.masks, request.plate_map) if path]
    listings: Listings = {}
    left_s = math.inf
    for new in arrivals(paths, EVERY_S):
        left_s -= EVERY_S
        if new or left_s <= 0:
            yield (listings := new or listings), replace(request, provisional=bool(new))
            left_s = _patience_s(request.folder) if new else math.inf


def _patience_s(folder: RunFolder) -> float:
    """How long to wait for another scan before refitting what is provisional."""
    manifest = folder.read_manifest()
    if not (manifest and manifest.is_provisional):
        return math.inf
    return QUIET_INTERVALS * 60 * (manifest.interval_min or USUAL_INTERVAL_MIN)


def _update(request: Request, client: Client, show_progress: bool) -> str:
    try:
        run_request(request, client, show_progress=show_progress)
    except MorphoscaleError as error:
        return str(error)
    return f"{request.folder.root} is up to date."
