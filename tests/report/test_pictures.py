import io

import numpy as np
import pytest
from PIL import Image

from morphoscale.report import pictures, words


def test_an_outline_surrounds_only_the_chosen_cell_and_hides_none_of_it():
    labels = np.zeros((20, 40), np.uint32)
    labels[5:15, 5:15], labels[5:15, 25:35] = 70_000, 2
    canvas = pictures.outlined(np.zeros((20, 40)), labels, {70_000: "#ff0000"}, (0, 1), 40)
    red = np.asarray(canvas)[..., 0] > 0
    assert red[4, 4:16].all()
    assert red[4:16, 15].all()
    assert not red[6:15, 6:15].any()
    assert not red[:, 17:].any()


@pytest.mark.parametrize("value", [0, 7.5, np.nan])
def test_a_flat_image_still_has_a_range_of_greys(value):
    low, high = pictures.grey_limits(np.full((8, 8), value, np.float32))
    assert low < high


@pytest.mark.parametrize("most_bytes", [5_000, 50_000])
def test_a_picture_of_noise_keeps_to_its_budget(most_bytes):
    noise = np.random.default_rng(0).integers(0, 256, (400, 600, 3), np.uint8)
    content = pictures.jpeg(Image.fromarray(noise), most_bytes)
    width, height = Image.open(io.BytesIO(content)).size
    assert most_bytes / 3 < len(content) <= most_bytes
    assert width / height == pytest.approx(1.5, abs=0.05)


@pytest.mark.parametrize("name", ["", "two\nlines\x00", "x" * 24, "x" * 25, "細胞" * 500])
def test_any_name_makes_a_short_printable_label(name):
    label = words.label(name)
    assert len(label) <= 24
    assert label.isprintable()


@pytest.mark.parametrize(
    ("value", "text"), [(12345.6, "12,300"), (0.00001234, "0.0000123"), (-np.inf, "-\N{INFINITY}")]
)
def test_numbers_have_no_exponent(value, text):
    assert words.number(value) == text


def test_the_lettering_has_a_micro_sign():
    micro, missing = (bytes(pictures.lettering(14).getmask(sign)) for sign in ("µ", "\ue000"))
    assert micro != missing
