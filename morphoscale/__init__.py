"""Cell states, their dynamics and a hit list from label-free time-lapse screens."""

from typing import TYPE_CHECKING

from morphoscale.api import open, run
from morphoscale.errors import InputError, MorphoscaleError

if TYPE_CHECKING:
    from morphoscale.store.run import Run

__version__ = "0.1.0"
__all__ = ["InputError", "MorphoscaleError", "Run", "__version__", "open", "run"]


def __getattr__(name: str) -> object:
    # Run brings in Dask and pandas, which `--help` and the science packages do without.
    if name == "Run":
        from morphoscale.store.run import Run

        return Run
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
