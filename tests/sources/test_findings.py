import os

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from morphoscale.errors import InputError
from morphoscale.memo import Memo
from morphoscale.sources.findings import remembering
from morphoscale.sources.images import tiff
from morphoscale.sources.images.scan import scan
from morphoscale.sources.settings import InputSettings


def test_only_new_and_changed_files_are_opened_to_be_checked(tmp_path, monkeypatch):
    folder, opened, open_file = tmp_path / os.fsdecode(b"caf\xe9"), set(), tiff.open_file
    folder.mkdir()
    monkeypatch.setattr(tiff, "open_file", lambda path: opened.add(path[-6:-4]) or open_file(path))

    def write(frames, place):
        image = ndimage.gaussian_filter(np.random.default_rng(place).random((64, 64)), 2)
        for frame in frames:
            tifffile.imwrite(folder / f"t{frame:02}.tif", image.astype(np.float32))

    def look(before):
        opened.clear()
        with remembering(Memo(before.used)) as memo:
            return scan(str(folder), InputSettings()), memo

    write(range(12), place=0)
    _, memo = look(Memo())
    write([12], place=0)
    inventory, memo = look(memo)
    # The first file and a few others tell frames from stacks, and grey from colour.
    assert {"11", "12"} <= opened <= {"00", "04", "08", "11", "12"}
    assert inventory == scan(str(folder), InputSettings())
    write(range(7, 13), place=1)
    with pytest.raises(InputError, match="seems to change to another place"):
        look(memo)
