import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.keys import FieldKey

A1, A2, B1, C1 = (FieldKey("1", w, f) for w, f in [("A01", 1), ("A01", 2), ("B01", 1), ("C01", 1)])


def test_wells_get_equal_shares_and_small_ones_give_theirs_up():
    quotas = balanced_quotas({A1: 900, A2: 5, B1: 100, C1: 10}, 100)
    assert quotas == {A1: 40, A2: 5, B1: 45, C1: 10}


@given(st.lists(st.integers(0, 50), min_size=4, max_size=4), st.integers(0, 250))
def test_quotas_fill_the_sample_in_any_order(sizes, total):
    counts = dict(zip([A1, A2, B1, C1], sizes, strict=True))
    quotas = balanced_quotas(counts, total)
    assert sum(quotas.values()) == min(total, sum(sizes))
    assert all(quotas[key] <= counts[key] for key in counts)
    assert quotas == balanced_quotas(dict(reversed(counts.items())), total)


def test_a_draw_depends_on_its_field_and_seed_alone():
    rows = np.arange(1000)
    first = draw(rows, 10, A1, seed=0).tolist()
    assert first == draw(rows, 10, A1, seed=0).tolist()
    assert first != draw(rows, 10, A2, seed=0).tolist()
    assert first != draw(rows, 10, A1, seed=1).tolist()
