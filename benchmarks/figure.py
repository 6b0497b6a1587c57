"""The benchmarks' results in one figure."""

from typing import Any

from matplotlib.figure import Figure

from morphoscale.report.words import number
from morphoscale.store.manifest import STAGES

_PANELS = {
    "Times faster than the baseline": {
        "features": ("features", "speedup"),
        "segmentation": ("segmentation_speed", "speedup"),
        "drift": ("drift", "simulated", "times_pystackreg"),
        "tracking": ("tracking", "epidermis", "times_laptrack_overlap"),
        "files to linked table": ("linked_table", "speedup"),
        "embedding": ("embedding", "speedup"),
    },
    **{
        f"{unit.capitalize()} a second on one core": {
            stage: ("stages", f"{unit}_per_core_second", stage)
            for stage in ("ingest", "segment", "measure", "track", "all")
        }
        for unit in ("frames", "cells")
    },
    "Scaling, as a ratio": {
        "speed, 2 workers to 1": ("stages", "speedup_of_two_workers"),
        "time, 10x the wells": ("more_wells", "ratios", "seconds"),
        "driver memory, 10x": ("more_wells", "ratios", "driver_peak_gb"),
        "worker memory, 10x": ("more_wells", "ratios", "worker_peak_gb"),
    },
    "The paper's screen: seconds of work": {
        stage: ("paper_screen", "task_seconds", stage) for stage in STAGES
    },
    "The paper's screen: GB": {
        "driver's peak": ("paper_screen", "driver_peak_gb"),
        "a worker's peak": ("paper_screen", "worker_peak_gb"),
        "peak in all": ("paper_screen", "total_peak_gb"),
        "written": ("paper_screen", "gb_written"),
    },
}


def draw(results: dict[str, Any]) -> Figure:
    """A bar for each figure that was measured."""
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    for axes, (title, paths) in zip(figure.subplots(2, 3).flat, _PANELS.items(), strict=True):
        values = {name: value for name, path in paths.items() if (value := _find(results, path))}
        axes.bar_label(axes.barh(list(values), list(values.values())), fmt=number, padding=3)
        axes.set_title(title, loc="left")
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


def _find(results: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        results = (results or {}).get(key)
    return results
