import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from morphoscale.cli.app import run_command
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location


@pytest.fixture
def refused(monkeypatch, capsys):
    """Run the command, check that it is refused, and return its message."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["morphoscale", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            run_command()
        assert stop.value.code == 2
        return capsys.readouterr().err

    return command


def test_each_layer_imports_only_what_it_needs():
    unwanted = {
        "cli.app": {"numpy", "pandas"},
        "api.run_folder": {"dask", "matplotlib"},
        "pipeline.run": {"dask.dataframe", "matplotlib", "scipy.stats", "sklearn", "torch"},
    }
    code = "".join(f"import sys, morphoscale.{name}; print(*sys.modules);" for name in unwanted)
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    for names, loaded in zip(unwanted.values(), lines, strict=True):
        assert not names & set(loaded.split())


def test_an_empty_folder_is_refused_and_no_output_is_made(refused, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "empty" in refused("run", tmp_path / "empty", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("folder", ["images", "masks"])
def test_a_frame_of_another_size_is_named(refused, small_screen, tmp_path, folder):
    screen = shutil.copytree(small_screen, tmp_path / "screen")
    odd = sorted((screen / folder).iterdir())[3]
    tifffile.imwrite(odd, np.ones((50, 60), np.uint8))
    arguments = screen / "images", "--masks", screen / "masks", "-o", tmp_path / "out"
    assert odd.name in refused("run", *arguments)


@pytest.mark.parametrize("name", ["thesis.docx", "run.json"])
def test_an_output_that_holds_something_else_is_left_alone(refused, small_screen, tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    assert "is not a morphoscale run" in refused("run", small_screen / "images", "-o", tmp_path)
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [(name, '{"mine": true}')]


def test_a_run_folder_from_a_later_release_is_left_alone(refused, small_screen, tmp_path):
    (tmp_path / "run.json").write_text(
        json.dumps({"format": "morphoscale-run", "format_version": 99})
    )
    assert "format version 99" in refused("run", small_screen / "images", "-o", tmp_path)


def test_a_second_run_at_the_same_time_is_refused(refused, small_screen, tmp_path):
    with RunFolder(Location.of(tmp_path)).claim():
        assert "Another run is writing" in refused("run", small_screen / "images", "-o", tmp_path)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--until", "segmnet"], 'no stage "segmnet"'),
        (["--segmenter", "celpose"], '"celpose"'),
        (["--set", "embed.length"], "SECTION.KEY=VALUE"),
        (["--set", "embed.features=sise"], 'no feature "sise"'),
        (["--pixel-size", "-1"], "pixel_size_um"),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "not both"),
    ],
)
def test_a_mistyped_option_is_refused_before_any_work(
    refused, small_screen, tmp_path, option, message
):
    assert message in refused("run", small_screen / "images", "-o", tmp_path / "out", *option)
    assert not (tmp_path / "out").exists()


def test_a_script_needs_no_main_guard_and_keeps_its_environment(small_screen, tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, morphoscale as ms\n"
        "os.environ['OMP_NUM_THREADS'] = '7'\n"
        f"run = ms.run({str(small_screen / 'images')!r}, 'out', until='ingest', workers=1)\n"
        "print(run.movie('A01').shape, os.environ['OMP_NUM_THREADS'])\n"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed == "(7, 224, 256) 7\n"
