import numpy as np
import pytest
import tifffile

from morphoscale.errors import InputError
from morphoscale.sources.images.masks import scan_masks
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.images.scan import scan
from morphoscale.sources.settings import InputSettings

STILLS = InputSettings(stills=True)


def write(folder, *names):
    """Each image is filled with its place among the `names`, from 1."""
    for value, name in enumerate(names, 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, np.full((8, 9), value, np.uint8))
    return str(folder)


def values(planes):
    with PlaneReader() as reader:
        return {tuple(key): int(reader.image(frames[0])[0, 0]) for key, frames in planes.items()}


def images_of(inventory, channel=None):
    return values({k: m.planes[channel or inventory.channel] for k, m in inventory.movies.items()})


def test_files_with_any_names_are_fields_and_folders_are_plates(tmp_path):
    names = "T cells/img10", "T cells/img9", "blasts/first"
    folder = write(tmp_path, *(f"{name}{end}.tif" for end in ("", "_mask") for name in names))
    inventory = scan(folder, STILLS)
    expected = {("T cells", "A01", 2): 1, ("T cells", "A01", 1): 2, ("blasts", "A01", 1): 3}
    assert images_of(inventory) == expected
    assert [len(times) for times in inventory.times_h.values()] == [1, 1]
    masks = values(scan_masks(folder, inventory, STILLS))
    assert masks == {key: value + 3 for key, value in expected.items()}


def test_each_page_of_a_stack_is_a_field(tmp_path):
    stack = np.arange(5, dtype=np.uint8)[:, None, None] + np.zeros((8, 9), np.uint8)
    tifffile.imwrite(tmp_path / "cells.tif", stack)
    inventory = scan(str(tmp_path / "cells.tif"), STILLS)
    assert images_of(inventory) == {("1", "A01", page + 1): page for page in range(5)}


def test_a_vendors_scans_keep_their_wells_and_channels(tmp_path):
    scans = "B2_1_00d00h00m", "B2_1_00d01h00m", "C3_4_00d00h00m"
    folder = write(tmp_path, *(f"X_phase_{s}.tif" for s in scans), f"X_green_{scans[1]}.tif")
    inventory = scan(folder, STILLS)
    assert images_of(inventory) == {("1", "B02", 1): 1, ("1", "B02", 2): 2, ("1", "C03", 4): 3}
    assert [len(movie.planes) for movie in inventory.movies.values()] == [1, 2, 1]
    assert inventory.interval_min is None


def test_channels_in_separate_files_need_a_pattern(tmp_path):
    folder = write(tmp_path, "a_phase.tif", "a_gfp.tif", "b_phase.tif", "b_gfp.tif")
    with pytest.raises(InputError, match="look like different channels") as refusal:
        scan(folder, STILLS)
    pattern = str(refusal.value).partition("input.pattern=")[2].rstrip("'")
    inventory = scan(folder, InputSettings(stills=True, pattern=pattern))
    assert images_of(inventory, "gfp") == {("1", "A01", 1): 2, ("1", "A01", 2): 4}


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (["m1", "m2", "m3"], "has masks for 3 fields.* the 2 given"),
        (["s1", "s2"], r"s1\.tif would be the mask of .*s2\.tif"),
        (["s2"], "has no masks for 1 field"),
    ],
)
def test_masks_that_would_be_paired_wrongly_are_refused(tmp_path, masks, message):
    inventory = scan(write(tmp_path / "images", "s2.tif", "s3.tif"), STILLS)
    with pytest.raises(InputError, match=message):
        scan_masks(write(tmp_path / "masks", *(f"{m}.tif" for m in masks)), inventory, STILLS)
