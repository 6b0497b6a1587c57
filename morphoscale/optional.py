"""Libraries that only some settings need, and that have no ready-made build for some systems."""

from importlib.util import find_spec

from morphoscale.errors import InputError
from morphoscale.features.settings import FeatureSettings
from morphoscale.track.settings import TrackSettings


def libraries_needed(features: FeatureSettings, track: TrackSettings) -> dict[str, str]:
    """Each setting in use that calls such a library, with the library."""
    uses = [
        ('features.engine = "mahotas"', "mahotas", features.engine == "mahotas"),
        ('track.tracker = "copperman"', "pystackreg", track.tracker == "copperman"),
        ('track.drift = "stackreg"', "pystackreg", track.drift == "stackreg"),
    ]
    return {setting: library for setting, library, used in uses if used}


def check_libraries(features: FeatureSettings, track: TrackSettings) -> None:
    """Refuse settings that need a library which is not installed."""
    for setting, library in libraries_needed(features, track).items():
        if not find_spec(library):
            raise InputError(
                f"{setting} needs {library}, which is not installed. Choose another value, or "
                f"run `pip install {library}`, which on this system may need a C++ compiler."
            )
