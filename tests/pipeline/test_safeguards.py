"""A slip of the hand loses nothing, and old results stay until their replacements are whole."""

import shutil
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

import morphoscale as ms
from benchmarks.faults import Faults, differences, injected
from morphoscale.cli.app import app
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS
from tests.pipeline.conftest import SHORT
from tests.pipeline.test_embed import write_tracks


def contents(folder):
    """But for how far the last attempt came."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.stem != "progress")
    return {file.relative_to(folder): file.read_bytes() for file in files}


def other_images(done):
    for file in shutil.copytree(done.images, done.out.with_name("other")).iterdir():
        file.touch()
    done.images = done.out.with_name("other")
    return {}


def a_table(done):
    done.images = write_tracks(done.out.with_name("tracks.csv"), wells=["A01", "A02"])
    return {"masks": None}


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (other_images, r"its input is \S+other, and the run's was \S+images"),
        (a_table, r"its input is \S+tracks.csv"),
        (lambda _: {"masks": None}, r"it has no --masks, and the run had \S+masks"),
        (lambda _: {"seed": 1}, "seed is 1, and was 0"),
    ],
)
def test_a_command_that_would_discard_image_work_changes_nothing(done, slip, message):
    before = contents(done.out)
    with pytest.raises(ms.InputError, match=f"(?s){message}.*on 14 frames.*--overwrite"):
        done.again(**slip(done))
    assert contents(done.out) == before


def test_leaving_out_the_plate_map_needs_the_flag(done):
    with pytest.raises(ms.InputError, match=r"(?s)no plate map.*the wells' conditions"):
        done.again(plate_map=None)
    run = done.again(plate_map=None, overwrite=True, until="ingest")
    assert set(run.table("wells")["condition"]) == {"all"}


def test_another_segmenter_is_refused_but_not_the_same_one_elsewhere(experiment, tmp_path):
    experiment.run(masks=None, until="segment")
    copy = shutil.copy(BUILTIN_WEIGHTS, tmp_path / "copy.safetensors")
    assert experiment.rewritten_by(masks=None, segmenter=copy, until="segment") == set()
    with pytest.raises(ms.InputError, match=r"its segmenter is signbit\(\)"):
        experiment.run(masks=None, segmenter=np.signbit)


def test_a_moved_input_and_another_block_size_cost_nothing(done):
    done.images = shutil.copytree(done.images, done.out.with_name("moved"))
    written = done.rewritten_by(
        SHORT | {"cluster.block_frames": 3}, **done.options, until="analyze"
    )
    assert written == {"report.html", "records/input-memo.parquet"}


def test_a_run_that_is_refused_late_changes_nothing(done):
    before = contents(done.out)
    with pytest.raises(ms.InputError, match="names state 19"):
        done.again({"states.names": {"19": "round"}})
    assert contents(done.out) == before


def test_a_setting_that_can_be_checked_early_is(experiment):
    with pytest.raises(ms.InputError, match="no state 4, as there are 3"):
        experiment.run({"states.count": 3, "states.names": {"4": "round"}})
    with pytest.raises(ms.InputError, match='"cuml", which cannot be used'):
        experiment.run({"embed.backend": "cuml"}, until="embed")
    assert not (experiment.out / "plates").exists()


def test_resume_remembers_the_run_and_takes_changes_on_top(experiment, client, monkeypatch):
    monkeypatch.chdir(experiment.folder)
    (experiment.folder / "run.toml").write_text("[embed]\nlength = 3\ncomponents = 4")
    shutil.copy(BUILTIN_WEIGHTS, "mine.safetensors")
    first = "run images -o out --plate-map plate_map.csv --config run.toml --until ingest"
    where = f"--segmenter mine.safetensors --seed 2 --scheduler {client.scheduler.address}"
    assert CliRunner().invoke(app, f"{first} {where}").exit_code == 0
    (experiment.folder / "run.toml").unlink()
    monkeypatch.chdir(experiment.images)
    assert (
        CliRunner().invoke(app, "resume ../out --set embed.length=4 --until embed").exit_code == 0
    )
    run = ms.open("../out")
    embed = run.manifest.settings["embed"]
    assert (run.manifest.settings["seed"], embed["length"], embed["components"]) == (2, 4, 4)
    assert set(run.snippets()["condition"]) == {"control", "shifted"}
    with pytest.raises(ms.InputError, match="seed is 0, and was 2"):
        ms.resume("../out", seed=0)


def assert_marked(done, old):
    run = ms.open(done.out)
    assert {"hits", "report"} <= set(run.outdated)
    with pytest.warns(UserWarning, match=r"earlier settings \(embed.length was 3\)"):
        assert run.table("hits").equals(old.table("hits"))
    assert "hits.csv" in (done.out / "results/OUT-OF-DATE.txt").read_text()
    assert (done.out / "results/hits.csv").read_text().startswith("condition")
    assert (done.out / "report.html").read_text().count("<b>Out of date.</b>") == 1
    assert "Out of date" in CliRunner().invoke(app, ["status", str(done.out)]).output
    assert len(run.cells()) == len(old.cells())


def test_old_results_stay_marked_until_all_their_replacements_are_whole(
    done, finished, monkeypatch
):
    old, before = ms.open(finished.out), contents(done.out / "results")
    with pytest.raises(ms.InputError, match='has not completed the "embed" stage'):
        done.again({"embed.length": 4}, until="track").snippets()
    assert_marked(done, old)
    with monkeypatch.context() as patch:
        patch.setattr("morphoscale.report.page.render", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            done.again({"embed.length": 4})
    assert_marked(done, old)
    assert before.items() < contents(done.out / "results").items()
    run = done.again()
    assert (run.outdated, differences(run, old)) == ([], [])
    assert contents(done.out / "results") == before
    assert "Out of date" not in (done.out / "report.html").read_text()


def test_a_field_that_fails_does_not_cost_the_results_that_have_it(done, finished):
    shard = done.out / "plates/plate-1.ome.zarr/A/02/1/labels/cells/0/c.0.0.0.0"
    shard.unlink()
    table = done.out / "tables/features/plate-1/A02_1-000.parquet"
    before = contents(done.out / "results")
    with injected(done.client, Faults(failing_reads={"masks/SIM_phase_A2": 100})):
        for _ in range(2):
            with pytest.raises(ms.MorphoscaleError, match=r"(?s)last results are kept.*well A02"):
                done.again()
    assert contents(done.out / "results") == before
    assert table.exists()
    assert differences(done.again(), ms.open(finished.out)) == []


@pytest.mark.slow
def test_a_run_keeps_its_own_copy_of_a_reference(client, tmp_path):
    def run(out, seed, **settings):
        table = write_tracks(tmp_path / f"{seed}.csv", seed=seed)
        settings = {
            "table.features": ["size"],
            "embed": {"length": 2} | settings.pop("embed", {}),
        } | settings
        options = {"until": "analyze", "client": client, "progress": False}
        return ms.run(table, tmp_path / out, settings=settings, **options).table("states")["name"]

    named = run("ref", 0, states={"count": 2, "names": {"1": "small", "2": "large"}}).tolist()
    reference = {"reference": str(tmp_path / "ref")}
    assert run("new", 1, embed=reference).tolist() == named == ["small", "large"]
    for _ in range(2):
        assert run("ref", 0, embed=reference).tolist() == named
    shutil.rmtree(tmp_path / "ref")
    assert run("new", 2, embed=reference).tolist() == named


def test_networks_stay_on_the_device_that_they_started_on(experiment):
    held = [file.rename(file.with_name(f".{file.name}")) for file in experiment.files("*_A2_*")]
    run = partial(experiment.run, masks=None, until="segment")
    rounded = {"segment.arithmetic": "float32"}
    assert run(rounded).manifest.choices["cluster.device"] == "cpu"
    manifest = experiment.out / "run.json"
    manifest.write_text(manifest.read_text().replace('device": "cpu"', 'device": "cuda"'))
    for file in held:
        file.rename(file.with_name(file.name[1:]))
    with pytest.raises(ms.InputError, match=r"have run on cuda.*--set cluster.device=cpu"):
        run(rounded)
    assert (
        run(rounded | {"cluster.device": "cpu"}).manifest.choices["cluster.device"] == "cuda, cpu"
    )
