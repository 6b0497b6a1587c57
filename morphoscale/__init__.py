"""Cell states, their dynamics and a hit list from label-free time-lapse screens."""

from importlib import import_module
from typing import TYPE_CHECKING

from morphoscale.api.runs import open, resume, run
from morphoscale.errors import DamagedFileError, InputError, MorphoscaleError

if TYPE_CHECKING:
    from morphoscale.api.cells import measure_cells, segment_cells, track_cells
    from morphoscale.api.embedding import Embedding, fit_embedding
    from morphoscale.api.hits import call_hits, call_well_hits, wells_needed
    from morphoscale.api.movies import read_movie
    from morphoscale.api.readouts import gr_values, measure_readouts, measure_tracks
    from morphoscale.api.run_folder import Run
    from morphoscale.api.scales import calibrate
    from morphoscale.api.states import find_states
    from morphoscale.calibration import Calibration
    from morphoscale.design.plate_design import PlateDesign
    from morphoscale.results import Results

__version__ = "0.2.0"
__all__ = [
    "Calibration",
    "DamagedFileError",
    "Embedding",
    "InputError",
    "MorphoscaleError",
    "PlateDesign",
    "Results",
    "Run",
    "__version__",
    "calibrate",
    "call_hits",
    "call_well_hits",
    "find_states",
    "fit_embedding",
    "gr_values",
    "measure_cells",
    "measure_readouts",
    "measure_tracks",
    "open",
    "read_movie",
    "resume",
    "run",
    "segment_cells",
    "track_cells",
    "wells_needed",
]

# These bring in Dask and pandas, which `--help` and the science packages do without.
_ON_FIRST_USE = {
    "api.cells": ("measure_cells", "segment_cells", "track_cells"),
    "api.embedding": ("Embedding", "fit_embedding"),
    "api.hits": ("call_hits", "call_well_hits", "wells_needed"),
    "api.movies": ("read_movie",),
    "api.readouts": ("gr_values", "measure_readouts", "measure_tracks"),
    "api.run_folder": ("Run",),
    "api.scales": ("calibrate",),
    "api.states": ("find_states",),
    "calibration": ("Calibration",),
    "design.plate_design": ("PlateDesign",),
    "results": ("Results",),
}


def __getattr__(name: str) -> object:
    for module, names in _ON_FIRST_USE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
