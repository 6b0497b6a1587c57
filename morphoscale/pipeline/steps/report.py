"""report.html: tasks cut pictures from the store and draw charts, and the driver joins them."""

from dataclasses import replace
from functools import cache, partial

import pandas as pd

from morphoscale.pipeline.step import EVERYTHING, Outputs, Step, StepInput
from morphoscale.store import folder
from morphoscale.store.location import Location
from morphoscale.store.models import read_space


def _run(given: StepInput) -> Outputs:
    # Only a run that has a report to write pays for importing matplotlib.
    from morphoscale.report.cutouts.cutter import Cutter
    from morphoscale.report.cutouts.gather import gather_pictures
    from morphoscale.report.data import ReportData
    from morphoscale.report.page import render

    @cache
    def table(name: str) -> pd.DataFrame:
        return pd.DataFrame() if (found := given.table(name)) is None else found

    length = given["atlas"]["length"] if given.has("atlas") else None
    scaling = read_space(given.folder.root).scaling if length else None
    manifest, control = given["manifest"], given["design.control"]
    data = ReportData(
        manifest, given.settings, table, control, length, _is_simulated(manifest.input), scaling
    )
    cutter = Cutter(given.folder.root, given.groups, given.engine, given.digest_of("code_model"))
    data = replace(data, pictures=gather_pictures(cutter, data))
    html = render(data, partial(given.engine.map_ahead, "report", unit="figures"))
    (given.folder.root / folder.REPORT).write_bytes(html.encode(errors="replace"))
    return Outputs(files=[folder.REPORT])


def _is_simulated(path: str) -> bool:
    """`simulate` leaves the truth beside its images."""
    truth = Location(path.rpartition("/")[0]) / "truth"
    return truth.is_local and all((truth / n).exists() for n in ("cells.parquet", "rates.csv"))


REPORT = Step(
    "report",
    "report",
    _run,
    settings=EVERYTHING,
    after=(*EVERYTHING, "manifest", "design.control"),
    files=(folder.REPORT,),
)
