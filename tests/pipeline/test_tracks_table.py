import h5py
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app
from tests.sources.tracks.making import walkers


def test_a_table_s_drift_is_no_motion_and_its_annotations_are_no_features(tmp_path, client):
    cells = walkers(4, 8, phase="G1", state=0.5, size=3)
    cells.assign(y=cells["y"] + 100 * (cells["frame"] > 4)).to_csv(tmp_path / "t.csv")
    settings = {"table.annotations": ["phase", "state"], "table.features": ["size"]}
    run = ms.run(
        tmp_path / "t.csv", tmp_path / "out", settings=settings, until="track", client=client
    )
    stored = run.cells().compute()
    assert set(stored["step_px"].dropna()) == {2}
    assert run.table("frames")["drift_y"].tolist() == [0] * 5 + [-100] * 3
    assert stored[["phase", "source_state"]].drop_duplicates().to_numpy().tolist() == [["G1", 0.5]]
    CliRunner().invoke(app, ["export", run.path, "--format", "anndata", "-o", str(tmp_path)])
    with h5py.File(tmp_path / "anndata/cells.h5ad") as file:
        assert {"phase", "source_state"} <= set(file["obs"])
        assert b"size" in file["var/_index"][:]
