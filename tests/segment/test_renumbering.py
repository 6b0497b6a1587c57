import numpy as np
import pytest

from morphoscale.segment.renumbering import renumbered


@pytest.mark.parametrize("old", [[], [2], [1, 7, 2**32 - 1]])
def test_listed_labels_get_their_numbers_and_all_others_none(old):
    labels = np.random.default_rng(0).choice(np.array([0, 1, 2, 5, 2**32 - 1], np.uint32), (9, 14))
    new = np.arange(len(old), dtype=np.uint16)[::-1] + 3
    numbers = dict(zip(old, new.tolist(), strict=True))
    found = renumbered(labels[:, ::2], old, new)
    assert found.tolist() == [[numbers.get(n, 0) for n in row] for row in labels[:, ::2].tolist()]
    assert found.dtype == np.uint16
