"""A run that follows an experiment while it is being imaged."""

import sys
from contextlib import nullcontext
from datetime import datetime

from distributed import Client

from morphoscale.engine.connect import connect
from morphoscale.errors import MorphoscaleError
from morphoscale.pipeline.request import Request
from morphoscale.pipeline.run import run_request
from morphoscale.sources.arrivals import arrivals
from morphoscale.sources.files import listed_as

EVERY_S = 10.0


def watch(request: Request, client: Client | None, *, show_progress: bool) -> None:
    """Bring the run up to date whenever files have arrived, until Ctrl-C.

    An error ends only that attempt: the first scans are too few for some steps, and a later one
    may mend what went wrong.
    """
    request.folder.check_writable()
    paths = [path for path in (request.input, request.masks, request.plate_map) if path]
    cluster = nullcontext(client) if client else connect(request.settings.cluster)
    with cluster as workers:
        try:
            for listings in arrivals(paths, EVERY_S):
                with listed_as(listings):
                    outcome = _update(request, workers, show_progress)
                if show_progress:
                    news = f"{datetime.now():%H:%M} {outcome} Waiting for more files; Ctrl-C stops."
                    print(news, file=sys.stderr)
        except KeyboardInterrupt:
            if not request.folder.read_manifest():
                raise  # There is no run to give back.


def _update(request: Request, client: Client, show_progress: bool) -> str:
    try:
        run_request(request, client, show_progress=show_progress)
    except MorphoscaleError as error:
        return str(error)
    return f"{request.folder.root} is up to date."
