"""The whole page."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import PurePosixPath

from matplotlib.figure import Figure

from morphoscale.report import words
from morphoscale.report.blocks import Chart, Section
from morphoscale.report.data import ReportData
from morphoscale.report.markup import fill
from morphoscale.report.sections.answer import answer
from morphoscale.report.sections.cells import cells, well_reading
from morphoscale.report.sections.checks import checks
from morphoscale.report.sections.cluster_dynamics import cluster_dynamics
from morphoscale.report.sections.clusters import clusters
from morphoscale.report.sections.evidence import evidence
from morphoscale.report.sections.kinetics import kinetics
from morphoscale.report.sections.maps import maps
from morphoscale.report.sections.markers import markers
from morphoscale.report.sections.methods import methods
from morphoscale.report.sections.plates import plates, well_cards
from morphoscale.report.sections.quality import quality
from morphoscale.report.sections.readouts import readouts
from morphoscale.report.sections.states import states
from morphoscale.report.style import to_svg
from morphoscale.wording import counted

SECTIONS: tuple[Callable[[ReportData], Section], ...] = (
    answer,
    readouts,
    plates,
    evidence,
    cells,
    clusters,
    markers,
    cluster_dynamics,
    states,
    maps,
    kinetics,
    checks,
    quality,
    methods,
)

Draw = Callable[[], Figure]
Mapper = Callable[[Callable[[Draw], str], Sequence[Draw]], Iterable[str]]


def render(data: ReportData, mapper: Mapper = map) -> str:
    """The report's HTML. `mapper` is a `map` that may draw while more sections are built."""
    sections, drawn = [], []
    for section in filter(None, (build(data) for build in SECTIONS)):
        charts = [block for block in section.blocks if isinstance(block, Chart)]
        drawn.append(zip(charts, mapper(to_svg, [chart.draw for chart in charts]), strict=True))
        sections.append(section)
    return fill(
        "page.html",
        title=_title(data),
        simulated=data.simulated,
        facts=facts(data),
        sections=sections,
        wells=well_cards(data),
        well_reading=well_reading(data),
        svgs=dict(chain.from_iterable(drawn)),
        version=data.manifest.versions["morphoscale"],
    )


def _title(data: ReportData) -> str:
    """The end of the input's path. Its last part alone is often just "images"."""
    path = PurePosixPath(data.manifest.input.replace("\\", "/"))
    return " / ".join(part for part in (path.parent.name, path.name) if part)


def facts(data: ReportData) -> list[str]:
    manifest, wells, frames = data.manifest, data.wells, data.table("frames")
    stated = [counted(len(wells), "well"), counted(len(manifest.fields), "field")]
    if (n_plates := wells["plate"].nunique()) > 1:
        stated.insert(0, counted(n_plates, "plate"))
    every = f", {data.duration(1)} apart" if manifest.interval_min else ""
    stated.append(counted(frames["frame"].nunique(), "frame") + every)
    stated.append(counted(int(frames["n_cells"].sum()), "cell observation"))
    if manifest.pixel_size_um:
        stated.append(f"{words.number(manifest.pixel_size_um)} µm a pixel")
    return stated
