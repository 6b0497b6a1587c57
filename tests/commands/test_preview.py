import io

import pytest
from PIL import Image

import morphoscale as ms
from morphoscale.commands.preview import preview, read_images
from morphoscale.config import load_settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec


def test_the_estimates_are_close_to_the_real_run(client, tmp_path):
    write_screen(tmp_path / "in", ScreenSpec(wells=2, fields=1, frames=50, size=(256, 256)))
    images, masks, settings = (
        str(tmp_path / "in/images"),
        str(tmp_path / "in/masks"),
        load_settings(),
    )
    engine = Engine(settings.cluster, Progress(show=False), client=client)
    found = preview(read_images(images, masks, settings), settings, engine)
    run = ms.run(images, tmp_path / "out", masks=masks, until="track", client=client)
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert found.n_cells == pytest.approx(len(run.cells()), rel=0.15)
    assert found.disk_bytes == pytest.approx(sum(file.stat().st_size for file in files), rel=0.15)
    assert found.n_files == pytest.approx(len(files), rel=0.3)
    assert Image.open(io.BytesIO(found.png)).size == (1920, 2720)
