import tarfile
from pathlib import Path

import pytest

import morphoscale as ms
from morphoscale.corrections import Delete


def test_a_correction_of_a_run_of_0_1_0_is_applied_when_it_goes_on(tmp_path, monkeypatch, client):
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    run = ms.open("from-masks")
    key = run.fields[0]
    before = run.field_cells(key, ["frame", "label"])
    with pytest.warns(UserWarning, match="is kept, .* Another release"):
        run.corrections.add(Delete(well=key.well, frame=0, label=before["label"][0]))
    expected = before[1:].to_numpy().tolist()
    assert run.corrections.cells(key)[["frame", "label"]].to_numpy().tolist() == expected
    options = {"until": "track", "overwrite": True, "client": client, "progress": False}
    run = ms.run("screen/images", "from-masks", masks="screen/masks", **options)
    assert run.field_cells(key, ["frame", "label"]).to_numpy().tolist() == expected
