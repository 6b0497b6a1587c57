"""A run in a notebook: a summary of it, and the report's charts one by one."""

import io
import re
from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure

from morphoscale.errors import InputError
from morphoscale.report.blocks import Chart
from morphoscale.report.data import ReportData
from morphoscale.report.markup import fill
from morphoscale.report.page import SECTIONS, facts
from morphoscale.report.sections.answer import answer, headline
from morphoscale.report.sections.plates import plates
from morphoscale.report.style import house_style
from morphoscale.store.manifest import Manifest
from morphoscale.store.published import earlier

_MOST_HITS = 10


def summary(path: str, manifest: Manifest, data: ReportData | None) -> str:
    """HTML. `data` is None until the run has been analysed."""
    hits = data.table("hits").head(_MOST_HITS) if data else None
    return fill(
        "notebook.html",
        path=path,
        manifest=manifest,
        outdated=earlier(manifest) if manifest.outdated else "",
        facts=facts(data) if data else [],
        headline=headline(data)[0] if data else "",
        hits="" if hits is None or hits.empty else hits.to_html(index=False, float_format="%.3g"),
    )


def charts(data: ReportData) -> dict[str, Chart]:
    """By their titles, in lower case and with underscores."""
    return dict(_named_charts(data))


def _named_charts(data: ReportData) -> Iterator[tuple[str, Chart]]:
    # These two have no charts. The answer needs tables that a run of an earlier release lacks.
    for build in (build for build in SECTIONS if build not in (answer, plates)):
        for block in build(data).blocks:
            if isinstance(block, Chart):
                yield re.sub(r"\W+", "_", block.title.lower()).strip("_"), block


def draw(data: ReportData, name: str) -> Figure:
    if not (chart := next((chart for own, chart in _named_charts(data) if own == name), None)):
        raise InputError(f'There is no figure "{name}". There are: {", ".join(charts(data))}.')
    with house_style():
        figure = chart.draw()
        figure.draw_without_rendering()  # makes its ticks, while the style holds
    # A notebook shows a figure by itself only once pyplot is in use.
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format="png")
    return buffer.getvalue()
