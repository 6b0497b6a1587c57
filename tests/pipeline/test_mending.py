import numpy as np
import pytest
import tifffile

import morphoscale as ms
from morphoscale.corrections import Delete
from morphoscale.segment.scores import match_outlines
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

# Told too large a size, the network merges neighbours now and then.
SIZE_PX = 55


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mending") / "screen"
    write_screen(folder, ScreenSpec(wells=1, fields=1, frames=14, cells=45, size=(256, 256)))
    return folder


def stack(folder):
    return np.stack([tifffile.imread(file) for file in sorted(folder.iterdir())])


def test_a_run_stores_mended_labels_and_can_go_back_without_segmenting(screen, client):
    def run(**settings):
        settings |= {"segment.cell_diameter_px": SIZE_PX, "cluster.block_frames": 4}
        options = {"settings": settings, "until": "segment", "client": client, "progress": False}
        return ms.run(screen / "images", screen / "out", **options).labels("A01").compute()

    def segmented_at():
        return {file: file.stat().st_mtime_ns for file in (screen / "out/outlines").rglob("c.*")}

    mended, when = run(), segmented_at()
    corrections, label = ms.open(screen / "out").corrections, int(mended[5].max())
    deleted = corrections.add(Delete(well="A01", frame=5, label=label), update=False)
    assert np.flatnonzero((run() != mended).any(axis=(1, 2))).tolist() == [5]
    corrections.undo(deleted, update=False)
    raw = run(**{"track.mend": False})
    assert len(when) == 4
    assert segmented_at() == when
    movie, true = stack(screen / "images"), stack(screen / "masks")
    np.testing.assert_array_equal(mended, ms.segment_cells(movie, cell_diameter_px=SIZE_PX))
    np.testing.assert_array_equal(
        raw, ms.segment_cells(movie, cell_diameter_px=SIZE_PX, mend=False)
    )

    def mean_f1(labels):
        return np.mean([match_outlines(*pair).f1 for pair in zip(labels, true, strict=True)])

    assert mean_f1(mended) > mean_f1(raw)
