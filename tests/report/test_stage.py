"""Reports of real runs from images, and when one is written again."""

import base64
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import morphoscale as ms
from morphoscale.keys import FieldKey
from morphoscale.report.cutouts import film
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location


@pytest.fixture(scope="module")
def screen(small_screen, tmp_path_factory):
    return shutil.copytree(small_screen, tmp_path_factory.mktemp("report") / "screen")


@pytest.fixture(scope="module")
def run(screen, client):
    def run(length, **options):
        options = {"masks": screen / "masks", "client": client, "progress": False} | options
        return ms.run(
            screen / "images", screen / "out", settings={"embed.length": length}, **options
        )

    return run


def page_of(run):
    return (Path(run.path) / "report.html").read_text(encoding="utf-8")


def pixels_of(encoded):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))), dtype=int)


def test_a_simulated_movie_is_marked_and_its_states_have_filmstrips(run):
    page = page_of(run(3))
    assert "Simulated data." in page
    assert "Track lengths" in page
    strip = re.search(r'class="strips">\s*<figure><img alt="[^"]+" src="[^,]+,([^"]+)', page)[1]
    pixels = pixels_of(strip)
    assert pixels.shape[1] // pixels.shape[0] == 3
    # State 1 is blue, and the cell is in the middle of its tile.
    blue = np.argwhere((pixels[..., 2] - pixels[..., 0])[:, : len(pixels)] > 100)
    assert blue.mean(axis=0) == pytest.approx([len(pixels) / 2] * 2, abs=6)
    # A well's pictures are its first, middle and last frames, with dots that grow tracks.
    well = page.partition('<template id="well-0">')[2].partition("</template>")[0]
    assert re.findall(r"<figcaption>Field 1, frame (\d)", well) == ["0", "3", "6"]
    views = [pixels_of(text) for text in re.findall(r'src="[^,]+,([^"]+)', well)]
    yellow = [np.sum((view[..., :2].min(axis=2) > 200) & (view[..., 2] < 150)) for view in views]
    assert min(yellow[1:]) > 1.5 * yellow[0] > 0


def test_a_second_run_writes_no_report_and_starts_no_cluster(run, screen):
    run(3)
    report = screen / "out" / "report.html"
    written, content = report.stat().st_mtime_ns, report.read_bytes()
    again = run(3, client=None)
    assert report.stat().st_mtime_ns == written
    report.unlink()
    assert run(3).manifest.task_seconds["report"] > again.manifest.task_seconds["report"]
    assert report.read_bytes() == content


def test_windows_of_a_large_frame_equal_those_of_a_small_one(run, monkeypatch):
    done = run(3)
    field = RunFolder(Location.of(done.path)).field(FieldKey("1", "A01", 1))
    over_the_corner = film.Window.around(5, 250, 40)
    with film.open_film(field, 0) as opened:
        whole = opened.read(2, over_the_corner)
        monkeypatch.setattr(film, "_WHOLE_PX", 0)
        np.testing.assert_array_equal(opened.read(2, over_the_corner), whole)
    np.testing.assert_array_equal(whole[0][15:, :26], done.movie("A01")[2, :25, 230:].compute())


def test_a_movie_too_short_names_the_length_that_would_work(run):
    page = page_of(run(8))
    assert "There are no states or hits." in page
    assert "embed.length=7" in page.partition("Cells and tracks</h2>")[0]
    assert "Outlines and tracks" in page


def test_a_blank_movie_with_no_cells_still_gets_a_report(tmp_path, client):
    for name in ("images", "masks"):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.zeros((5, 64, 80), np.uint8))
    options = {"masks": tmp_path / "masks.tif", "client": client, "progress": False}
    page = page_of(ms.run(tmp_path / "images.tif", tmp_path / "out", **options))
    assert "No cells were found." in page
    assert "data:image/jpeg" in page
    assert "Simulated" not in page
