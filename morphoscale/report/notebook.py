"""A run in a notebook: a summary of it, and the report's charts one by one."""

import io
import re
from functools import partial

from matplotlib.figure import Figure

from morphoscale.errors import InputError
from morphoscale.report.blocks import Chart
from morphoscale.report.data import ReportData
from morphoscale.report.markup import fill
from morphoscale.report.page import SECTIONS, facts
from morphoscale.report.sections.answer import answer, headline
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
    # The answer has no charts, and it needs tables that a run of an earlier release lacks.
    blocks = (block for build in SECTIONS if build is not answer for block in build(data).blocks)
    return {
        re.sub(r"\W+", "_", block.title.lower()).strip("_"): block
        for block in blocks
        if isinstance(block, Chart)
    }


def draw(data: ReportData, name: str) -> Figure:
    if name not in (known := charts(data)):
        raise InputError(f'There is no figure "{name}". There are: {", ".join(known)}.')
    with house_style():
        figure = known[name].draw()
        figure.draw_without_rendering()  # makes its ticks, while the style holds
    # A notebook shows a figure by itself only once pyplot is in use.
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format="png")
    return buffer.getvalue()
