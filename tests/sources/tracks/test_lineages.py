"""Our own exports, read back."""

import numpy as np
import pytest
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app
from morphoscale.errors import InputError
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import is_track_table, read_tracks
from morphoscale.sources.tracks.settings import TableSettings


@pytest.fixture(scope="module")
def run(small_screen, client, tmp_path_factory):
    out, masks = tmp_path_factory.mktemp("lineages"), small_screen / "masks"
    return ms.run(small_screen / "images", out, masks=masks, until="track", client=client)


def export(run, format, folder):
    arguments = ["export", run.path, "--format", format, "-o", str(folder)]
    assert CliRunner().invoke(app, arguments).exit_code == 0


def read(path):
    assert is_track_table(str(path))
    return read_tracks(str(path), TableSettings(features="area_px"), InputSettings())


def cells_and_parents(cells):
    """Each cell's frame, place and area, and its parent's, in an order that labels do not set."""
    own = ["frame", "y", "x", "area_px"]
    parents = cells.set_index(["frame", "label"], drop=False)[own]
    before = parents.reindex(cells.set_index(["parent_frame", "parent_label"]).index).fillna(-1)
    both = np.hstack([cells[own], before]).astype(float)
    return both[np.lexsort(both.round(1).T[2::-1])]


@pytest.mark.parametrize("format", ["ctc", "geff", "csv"])
def test_an_export_gives_the_run_s_cells_and_links(run, format, tmp_path):
    export(run, format, tmp_path)
    whole, first = read(tmp_path), read(min(tmp_path.iterdir()))
    assert [key.well for key in whole.fields] == ["A01", "A02"]
    assert first.stamps.items() <= whole.stamps.items()
    for key, cells in whole.fields.items():
        expected = cells_and_parents(run.field_cells(key))
        assert (expected[:, 4] >= 0).sum() > 50
        assert cells_and_parents(cells) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("format", "lost", "message"),
    [
        ("ctc", "*/mask003.tif", "lacks the mask of frame 3"),
        ("geff", "*/edges/ids/.zarray", "is not a GEFF graph"),
    ],
)
def test_an_export_that_lost_a_file_is_refused(run, format, lost, message, tmp_path):
    export(run, format, tmp_path)
    min(tmp_path.glob(lost)).unlink()
    with pytest.raises(InputError, match=message):
        read(tmp_path)
