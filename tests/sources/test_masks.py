import numpy as np
import pytest

from morphoscale.errors import InputError
from morphoscale.sources.planes import PlaneReader
from morphoscale.sources.scan import scan_masks
from morphoscale.sources.settings import InputSettings
from tests.sources.making import flat, look, stack, write_all

NUMBERED = {"t1.tif": 1, "t2.tif": 1, "t4.tif": 1}
TIMES = ["00d00h00m", "00d00h30m", "00d01h30m"]
INCUCYTE = {f"V1_{c}_B2_1_{t}.tif": 1 for c in ("phase", "red") for t in TIMES}


def paired(tmp_path, images, masks):
    """The label of each frame's mask, for each field."""
    inventory = look(write_all(tmp_path / "in", images))
    found = scan_masks(str(write_all(tmp_path / "m", masks)), inventory, InputSettings())
    with PlaneReader() as reader:
        return [{f: reader.labels(p).max() for f, p in planes.items()} for planes in found.values()]


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        (NUMBERED, {"t1.png": 5, "t2.png": 6, "t4.png": 8}),
        (NUMBERED, {"t0.tif": 4, "t1.tif": 5, "t2.tif": 6, "t3.tif": 7, "t4.tif": 8}),
        (NUMBERED, {"mask000.tif": 5, "mask001.tif": 6, "mask003.tif": 8}),
        (NUMBERED, {"all.tif": stack([5, 6, 7, 8])}),
        (NUMBERED, {"all.tif": stack([5, 6, 8], "float32")}),
        (INCUCYTE, {f"seg2_B2_1_{t}.tif": v for t, v in zip(TIMES, (5, 6, 8), strict=True)}),
        (INCUCYTE, {"0.tif": 5, "1.tif": 6, "2.tif": 8}),
        (
            INCUCYTE,
            INCUCYTE
            | {f"V1_phase_B2_1_{t}_cp_masks.png": v for t, v in zip(TIMES, (5, 6, 8), strict=True)},
        ),
    ],
)
def test_each_image_gets_its_own_mask(tmp_path, images, masks):
    assert paired(tmp_path, images, masks) == [{0: 5, 1: 6, 3: 8}]


def test_labels_above_16_bits_and_frames_with_no_cells_are_kept(tmp_path):
    masks = {"all.tif": stack([0, 70_000, 2**32 - 1], "uint32")}
    assert paired(tmp_path, NUMBERED, masks) == [{0: 0, 1: 70_000, 3: 2**32 - 1}]


BINARY = np.kron(flat(255, (3, 4)), np.array([[1, 0], [0, 0]], "uint8"))


@pytest.mark.parametrize(
    ("images", "masks", "message"),
    [
        (NUMBERED, {"t1.tif": 1, "t2.tif": 1}, r"2 masks for the 3 images .* none for .*t4\.tif"),
        (NUMBERED, {"t1.tif": 1, "t2.tif": 1, "t3.tif": 1}, r"none for .*t4\.tif"),
        (NUMBERED, {"all.tif": stack([1] * 5)}, "5 masks for the 3 images"),
        (NUMBERED, NUMBERED | {"t2.tif": flat(1, (3, 4))}, r"m/t2\.tif is 3x4 px, but .* 6x8 px"),
        (NUMBERED, {"all.tif": stack([0.5] * 3, "float32")}, "not a mask: it holds the value 0.5"),
        (NUMBERED, {"all.tif": stack([-1] * 3, "int16")}, "not a mask: it holds the value -1"),
        (NUMBERED, dict.fromkeys(NUMBERED, BINARY), "binary mask: every cell has the value 255"),
        (INCUCYTE, {f"V1_B3_1_{t}.tif": 1 for t in TIMES}, "no masks for 1 field: .*well B02"),
        (INCUCYTE, {f"V1_B2_1_0{d}d00h00m.tif": 1 for d in (5, 6, 8)}, "none for .*00d00h00m"),
    ],
)
def test_masks_that_do_not_match_are_refused(tmp_path, images, masks, message):
    with pytest.raises(InputError, match=message):
        paired(tmp_path, images, masks)
