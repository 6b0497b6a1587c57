"""What `interfaces` times, in order, in a folder from `interfaces_inputs`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

SIZES = {
    "small": "--wells 2 --fields 1 --frames 8 --size 320 320",
    "large": "--wells 6 --fields 1 --frames 16 --size 640 640",
}
"""What `simulate` is asked for, as `{shape}`."""

COMMANDS = [
    "--help",
    "doctor",
    "demo -o new/demo",
    "simulate new/screen {shape}",
    "layout new/map.csv --like wells-map.csv --control DMSO --wells 384",
    "inspect images --plate-map map.csv",
    "preview images -o new",
    "run images -o out --plate-map map.csv --interval 15",
    "resume out",
    "resume out --plate-map other-map.csv",
    "status out",
    "status out --verify",
    "power out",
    "export out -o new --format anndata",
    "export out -o new --format csv",
    "export out -o new --format ctc",
    "export out -o new --format geff",
    "export out -o new --format movie",
    "export out -o new --format ome-zarr-0.4",
    "crops out -o new/crops",
    "train new/crops -o new/dead.safetensors --steps 10",
    "train images -o new/cells.safetensors --steps 10 --frames 8",
]

CALLS = [
    "import morphoscale as ms",
    'movie = ms.read_movie("movie").compute()',
    "scale = ms.calibrate(movie)",
    "labels = ms.segment_cells(movie, scale=scale)",
    "ms.measure_cells(movie, labels, scale=scale)",
    "ms.track_cells(movie, labels, scale=scale)",
    'ms.run("tracks.csv", "new/tracks", control="noFGF2", progress=False)',
    'ms.resume("new/tracks", control="FGF2", progress=False)',
    'run = ms.open("out"); key = run.fields[0]',
    'run.path, run.tables, run.outdated, run.require("track"), run.has_snippets(key)',
    'run.table("hits")',
    "run.figures",
    'run.figure("cell_counts").savefig("new/counts.pdf")',
    'run.movie("A01").compute()',
    'run.movie("A01", registered=True).compute()',
    'labels = run.labels("A01").compute()',
    "run.field_cells(key), run.field_snippets(key)",
    "run.snippets().compute()",
    "run.tracks().compute()",
    "cells = run.cells().compute()",
    'design = ms.PlateDesign.read("map.csv")',
    "model = ms.fit_embedding(cells)",
    "model.transform(cells), model.length, model.features",
    "states = ms.find_states(cells, model, design)",
    'states.transform(cells), states.table("states"), states.notes',
    "ms.call_hits(cells, model, design)",
    "ms.measure_tracks(cells)",
    "ms.measure_readouts(cells, design)",
    "ms.wells_needed(run, 0.5)",
    'from pandas import read_csv; plates = ms.PlateDesign.read("wells-map.csv", control="DMSO")',
    'ms.call_well_hits(read_csv("wells.csv"), plates)',
    'ms.gr_values(read_csv("counts.csv"), ms.PlateDesign.read("counts-map.csv"), by="cell_line")',
    "from morphoscale.corrections import Delete; last = labels[2].max()",
    'made = run.corrections.add(Delete(well="A01", frame=2, label=last))',
    "run.corrections.list(), run.corrections.version(), run.corrections.marks_deaths",
    "run.corrections.table(), run.corrections.state_names()",
    "run.corrections.labels(key, 2), run.corrections.cells(key)",
    "list(run.corrections.training_frames())",
    'run.import_labels(labels, "A01")',
    "for each in run.corrections.list()[::-1]: run.corrections.undo(each, update=False)",
    "run.corrections.update()",
]


def _delete_mask(page: Any, _: str) -> None:
    from benchmarks.viewer import delete_mask  # It imports what the `CALLS` are to pay for.

    delete_mask(page)


def _at(address: str) -> Callable[[Any, str], object]:
    return lambda page, url: (page.goto("about:blank"), page.goto(f"{url}#/{address}"))


def _key(key: str) -> Callable[[Any, str], object]:
    return lambda page, _: page.keyboard.press(key)


VIEWS = {
    "plate, with the hits": _at("plate"),
    "plot": _at("plot"),
    "plot, with the pictures of a box": _at("plot?box=-1e9_-1e9_1e9_1e9"),
    "review": _at("review"),
    "movie, beside another, coloured by a feature": _at(
        "movie?well=A02&beside=A01&colour=elongation"
    ),
    "movie": _at("movie?well=A01&frame=4"),
    "movie, the next frame": _key("ArrowRight"),
    "movie, a cell's life": _key("]"),
    "movie, deleting a mask and tracking again": _delete_mask,
    "movie, its first doubt": _key("n"),
    "corrections": _at("corrections"),
    "corrections, undoing one": lambda page, _: page.click(".corrections button"),
}


def without_rows() -> list[str]:
    """The commands, export formats, public names and pages that no row has."""
    from typer.main import get_command

    import morphoscale as ms
    from morphoscale.api.corrections import Corrections
    from morphoscale.cli.app import app
    from morphoscale.export.formats import FORMATS

    # `view` is the first of the views.
    commands = {*get_command(app).commands, *FORMATS} - {"view"}
    missing = commands - set(" ".join(COMMANDS).split())
    # A class is timed by its methods.
    names = {f"ms.{name}" for name in ms.__all__ if name[0].islower()}
    owners = {
        "run": ms.Run,
        "run.corrections": Corrections,
        "model": ms.Embedding,
        "states": ms.Results,
    }
    for owner, kind in owners.items():
        names |= {f"{owner}.{name}" for name in vars(kind) if name[0].islower()}
    names -= {"run.corrections.add_differences", "model.with_places"}  # Only we call these.
    missing |= {name for name in names if not re.search(rf"\b{name}\b", " ".join(CALLS))}
    scripts = (Path(ms.__file__).parent / "viewer/static").rglob("*.js")
    pages = re.findall(r'addPage\("(\w+)"', "".join(file.read_text() for file in scripts))
    return sorted(missing | {*pages} - {title.partition(",")[0] for title in VIEWS})
