import re
import shlex
import shutil
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from typer.main import get_command

import morphoscale as ms
from benchmarks.interfaces_rows import without_rows
from docs import settings_page
from morphoscale.cli.app import app
from morphoscale.config import load_settings, parse_assignments
from morphoscale.embed.snippets import Cells
from morphoscale.keys import FieldKey

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_settings_page_matches_the_code():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def blocks(language):
    """Each block of code in that language, as a parameter named for its page."""
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        )
    ]


@pytest.fixture(scope="module")
def desk(small_screen, client, tmp_path_factory):
    """A folder with the files that the docs speak of, and a finished run."""
    desk = tmp_path_factory.mktemp("desk")
    for folder in ("images", "movie"):
        (desk / folder).mkdir()
    for file in (small_screen / "images").iterdir():
        (desk / "images" / file.name.replace("_A1_", "_B2_").replace("_A2_", "_B3_")).symlink_to(
            file
        )
        if "_A1_" in file.name:
            (desk / "movie" / file.name).symlink_to(file)
    (desk / "map.csv").write_text("well,condition\nB2,control\nB3,drug\n")
    (desk / "wells.csv").write_text("well,area,speed\nB2,410,0.5\nB3,620,0.2\n")
    settings = {"embed.length": 3}
    options = {"plate_map": desk / "map.csv", "client": client, "progress": False}
    ms.run(desk / "images", desk / "out", settings=settings, **options)
    return desk


class Viewer:
    """Takes what napari's does, which needs a screen."""

    def add_image(self, movie):
        assert movie[0].compute().ndim == 2

    add_labels = add_image

    def add_tracks(self, tracks):
        assert tracks.shape[1] == 4 < len(tracks)


@pytest.fixture
def execute(desk, small_screen, client, tmp_path, monkeypatch):
    """Runs a program in a copy of the folder, with the tests' cluster as this machine's."""
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk", symlinks=True))
    monkeypatch.setattr("morphoscale.engine.connect.local_client", lambda *_: nullcontext(client))
    monkeypatch.setitem(sys.modules, "napari", SimpleNamespace(Viewer=Viewer, run=lambda: None))
    image, labels = (
        tifffile.imread(min((small_screen / n).iterdir())) for n in ("images", "masks")
    )
    values, previous = np.random.default_rng(0).random((200, 2), np.float32), np.arange(200) - 10
    fields = [Cells(FieldKey("1", "A01", 1), values, previous.clip(-1), np.ones(200, bool))]

    def execute(program):
        exec(program, names := {"image": image, "labels": labels, "fields": fields})
        return names

    return execute


@pytest.mark.parametrize("program", blocks("python"))
def test_every_program_runs(execute, program):
    names = execute(program)
    if "hits" in names:
        assert names["hits"]["condition"].tolist() == ["drug"]


def test_a_real_movie_goes_from_files_to_states(execute, data):
    shutil.rmtree("movie")
    Path("movie").mkdir()
    for file in sorted((data / "cellphe/images").iterdir())[:16]:
        Path("movie", file.name).symlink_to(file)
    names = execute(next(each.values[0] for each in blocks("python") if each.id == "api-0"))
    masks = tifffile.imread(min((data / "cellphe/masks").iterdir()))
    assert (names["cells"]["frame"] == 0).sum() == pytest.approx(len(np.unique(masks)), rel=0.3)
    assert names["states"].table("states")["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("script", blocks("sh"))
def test_every_command_has_the_options_and_settings_shown(script):
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines())
    for name, *arguments in (line[1:] for line in lines if line[:1] == ["morphoscale"]):
        given = get_command(app).commands[name].make_context(name, arguments).params
        load_settings(values=parse_assignments(given.get("assignments") or []))


@pytest.mark.parametrize("text", blocks("toml"))
def test_every_file_of_settings_is_read(text):
    load_settings(values=tomllib.loads(text))


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in ms.__all__ if f"ms.{name}" not in page] == ["__version__"]


def test_every_command_name_and_view_has_a_row_in_the_benchmark():
    assert without_rows() == []
