"""Write report.html, unless the one there is current."""

from dataclasses import replace
from functools import cache, partial

import pandas as pd

from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import read_card
from morphoscale.pipeline.screen.roles import control_name
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest

STAGE = "report"


def report(context: Context) -> None:
    folder = context.folder
    record, current = folder.record("report.json"), {"digest": _digest(folder, context.manifest)}
    if record.read_json() != current or not folder.report.exists():
        record.remove()
        folder.report.write_bytes(_html(context).encode(errors="replace"))
        record.write_json(current)


def _digest(folder: RunFolder, manifest: Manifest) -> str:
    files = [file for file in folder.record("results").files() if file.url.endswith(".json")]
    results = [file.read_json() for file in sorted(files, key=str)]
    return digest(manifest.job, manifest.input, manifest.failures, manifest.notes, results)


def _html(context: Context) -> str:
    # Only a run that has a report to write pays for importing matplotlib.
    from morphoscale.pipeline.report.gather import gather_pictures
    from morphoscale.report.data import ReportData
    from morphoscale.report.page import render

    results, card = context.folder.results, read_card(context.folder)
    names = set(results.names())
    data = ReportData(
        context.manifest,
        context.settings,
        cache(lambda name: results.read(name) if name in names else pd.DataFrame()),
        control_name(context.wells, context.settings.screen),
        card.length if card else None,
        _is_simulated(context.manifest),
    )
    data = replace(data, pictures=gather_pictures(context, data))
    return render(data, partial(context.engine.map, STAGE, unit="figures"))


def _is_simulated(manifest: Manifest) -> bool:
    """`simulate` leaves the truth beside its images."""
    source = Location.of(manifest.input)
    truth = Location(source.url.rpartition("/")[0]) / "truth"
    return source.is_local and all((truth / n).exists() for n in ("cells.parquet", "rates.csv"))
