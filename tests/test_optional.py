import subprocess
import sys

import pytest

from morphoscale.errors import InputError
from morphoscale.features.settings import FeatureSettings
from morphoscale.optional import check_libraries
from morphoscale.track.settings import TrackSettings


@pytest.fixture
def _without_them(monkeypatch):
    for library in ("mahotas", "pystackreg"):
        monkeypatch.setitem(sys.modules, library, None)


@pytest.mark.usefixtures("_without_them")
@pytest.mark.parametrize(
    ("features", "track", "message"),
    [
        ({"engine": "mahotas"}, {}, 'features.engine = "mahotas" needs mahotas'),
        ({}, {"tracker": "copperman"}, 'track.tracker = "copperman" needs pystackreg'),
        ({}, {"drift": "stackreg"}, 'track.drift = "stackreg" needs pystackreg'),
    ],
)
def test_only_a_setting_that_needs_a_missing_library_is_refused(features, track, message):
    check_libraries(FeatureSettings(), TrackSettings())
    with pytest.raises(InputError, match=message):
        check_libraries(FeatureSettings(**features), TrackSettings(**track))


def test_the_pipeline_imports_without_them():
    script = (
        "import sys; sys.modules.update(mahotas=None, pystackreg=None)\n"
        "import morphoscale.pipeline.run, morphoscale.features.frame\n"
        "import morphoscale.track.copperman, morphoscale.track.drift"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
