import json

import numpy as np
import pandas as pd
import pytest

import morphoscale as ms

KEY = ["plate", "well", "field", "frame", "label"]


def write_tracks(file, wells=("A01", "A02", "A03", "A04"), frames=12, seed=0, odd_well=None):
    """Ten random walks a well, each cell with a size of its own. Odd wells are treated."""
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product(
        [wells, range(10), range(frames)], names=["well", "track", "frame"]
    ).to_frame(index=False)
    table["condition"] = np.where(table["well"].str[-1].astype(int) % 2, "treated", "control")
    table["y"], table["x"] = (
        rng.normal(size=(2, len(table) // frames, frames)).cumsum(2).reshape(2, -1)
    )
    table["size"] = rng.normal(size=len(table)) + 30 * (table["well"] == odd_well)
    table.assign(flat=1.0).to_csv(file, index=False)
    return file


@pytest.fixture
def run(client, tmp_path):
    """Runs a table, by default that of `write_tracks`, as far as `embed`."""
    default = write_tracks(tmp_path / "tracks.csv")

    def run(settings=None, *, table=default, out="out", **options):
        settings = {"table.features": ["size"], "embed.length": 4} | (settings or {})
        options = {"until": "embed", "client": client, "progress": False} | options
        return ms.run(table, tmp_path / out, settings=settings, **options)

    return run


def snippets(run):
    return run.snippets().compute(scheduler="sync").reset_index(drop=True)


def written(folder, *parts):
    files = (file for part in parts for file in (folder / part).rglob("*") if file.is_file())
    return {file.name: file.stat().st_mtime_ns for file in files}


def test_each_cell_with_a_full_history_gets_a_place(run):
    result = run({"table.features": ["size", "flat"]})
    cells, placed = result.cells().compute(scheduler="sync"), snippets(result)
    assert placed[KEY].to_numpy().tolist() == cells.query("frame >= 3")[KEY].to_numpy().tolist()
    assert np.isfinite(placed[["umap_1", "umap_2"]]).all(axis=None)
    assert set(placed["microstate"]) == set(range(360 // 20))
    assert result.manifest.choices["embed.backend"] == "cpu"
    assert result.manifest.notes["embed"][0].endswith("most cells: flat.")


def test_only_what_a_setting_affects_is_done_again(run, tmp_path):
    run()
    first = written(tmp_path / "out", "model", "tables/snippets")
    run()
    assert written(tmp_path / "out", "model", "tables/snippets") == first
    run({"embed.umap_seed": 1})
    second = written(tmp_path / "out", "model", "tables/snippets")
    assert {name for name in first if first[name] == second[name]} == {
        "space.npz",
        "embedding.json",
    }


def test_an_excluded_well_takes_no_part(run, tmp_path):
    run()
    without = pd.read_csv(tmp_path / "tracks.csv", dtype=str).query("well != 'A04'")
    without.to_csv(tmp_path / "without.csv", index=False)
    excluded = snippets(run({"screen.exclude": {"A04": "bubble"}}))
    absent = snippets(run(table=tmp_path / "without.csv", out="absent"))
    pd.testing.assert_frame_equal(excluded, absent)
    assert set(pd.read_parquet(tmp_path / "out/tables/snippets")["well"]) == {"A01", "A02", "A03"}


def test_short_movies_leave_no_model_and_name_a_length_that_works(run, tmp_path):
    run()
    result = run({"embed.length": 13})
    assert "embed.length=12" in result.manifest.notes["embed"][0]
    assert snippets(result).empty
    assert not written(tmp_path / "out", "model")
    assert len(snippets(run({"embed.length": 12}))) == 40


def test_asking_for_cuml_without_a_gpu_is_an_error(run):
    with pytest.raises(ms.InputError, match=r'"cuml", which cannot be used: no GPU worker'):
        run({"embed.backend": "cuml"})


def test_a_reference_is_applied_unchanged_and_flags_what_it_has_not_seen(run, tmp_path):
    original, frozen = run(out="first"), {"embed.reference": str(tmp_path / "first")}
    again = snippets(run(frozen | {"embed.length": 6, "embed.umap_seed": 5}))
    pd.testing.assert_frame_equal(again.drop(columns="novel"), snippets(original))
    later = write_tracks(tmp_path / "later.csv", seed=1, odd_well="A02")
    share = run(frozen, table=later).table("novelty").set_index("well")["share"]
    assert share["A02"] == 1
    assert share.drop("A02").max() < 0.1


def test_a_reference_that_does_not_fit_is_refused(run, tmp_path):
    frozen = {"embed.reference": str(tmp_path / "first")}
    with pytest.raises(ms.InputError, match="holds no embedding"):
        run(frozen)
    run(out="first", interval_min=30)
    with pytest.raises(ms.InputError, match="interval is 30 min, and here it is 15 min"):
        run(frozen, interval_min=15)
    with pytest.raises(ms.InputError, match='needs the feature "size"'):
        run(frozen | {"table.features": []})
    with pytest.raises(ms.InputError, match="zernike_disc=cell"):
        run(frozen | {"features.zernike_disc": "fixed"})
    card = tmp_path / "first" / "model" / "embedding.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": 99}))
    with pytest.raises(ms.InputError, match="format version 99"):
        run(frozen)


def test_the_sweep_and_the_likelihood_hold_out_wells(run):
    sweep = {"enabled": True, "lengths": [1, 3, 20], "dimensions": 2}
    result = run({"table.features": [], "sweep": sweep}, until="analyze")
    likelihood = result.table("likelihood").query("lag_frames == 1").set_index("condition")
    assert likelihood["n_steps"].to_dict() == {"(all)": 320, "treated": 160, "control": 160}
    assert set(likelihood["held_out"]) == {"wells"}
    curves, pair = result.table("sweep"), result.table("sweep_pairs").iloc[0]
    assert len(curves) == 5 * 3
    assert curves["value"].notna().all()
    assert {pair["condition_a"], pair["condition_b"]} == {"treated", "control"}
    advice, *skipped = result.manifest.notes["sweep"]
    assert "embed.length=3" in advice
    assert "length 1: motion is the only feature" in skipped[0]
    assert "length 20: under 10% of cells" in skipped[1]


def test_one_well_holds_out_lineages_and_says_so(run, tmp_path):
    result = run(table=write_tracks(tmp_path / "one.csv", wells=["A01"]), until="analyze")
    assert result.table("likelihood")["low"].isna().all()
    assert "holds out lineages" in result.manifest.notes["likelihood"][0]
