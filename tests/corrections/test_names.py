"""A name follows a state's cells. Here a cell's state is a function of its label."""

import numpy as np
import pandas as pd
import pytest

import morphoscale as ms
from morphoscale.corrections import NameState
from morphoscale.corrections.names import anchor_name, state_names
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.layout import Layout
from morphoscale.store.location import Location

LABELS = np.arange(1, 501)
STATES = np.digitize(LABELS, [0, 300, 450])


@pytest.fixture
def stores(tmp_path):
    def stores(states, shift=0):
        key, group = FieldKey("1", "A01", 1), Group("states")
        store = FieldStore(Location.of(tmp_path), key, (group,))
        store.lay_out(Layout((0.0,), 1))
        cells = {
            "frame": 0,
            "label": LABELS,
            "y": shift,
            "x": LABELS,
            "area_px": 1,
            "state": states,
        }
        store.write_group(store.group_files(group)[0], pd.DataFrame(cells), {})
        return {key: store}

    return stores


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        (4 - STATES, {1: "round"}),
        (np.digitize(LABELS, [0, 290, 445]), {3: "round"}),
        (STATES.clip(max=2), {}),
        (np.digitize(LABELS, [0, 300, 450, 475]), {}),
    ],
    ids=["renumbered", "refitted", "merged", "split"],
)
def test_a_name_stays_with_the_same_cells(stores, states, expected):
    named = anchor_name(stores(STATES), NameState(state=3, name="round"))
    names, problems = state_names(stores(states), [named], {})
    assert (names, bool(problems)) == (expected, not expected)


def test_a_name_is_given_to_no_other_input_and_to_no_two_states(stores):
    named = anchor_name(stores(STATES), NameState(state=1, name="round"))
    assert state_names(stores(STATES), [named], {2: "round"})[0] == {}
    assert state_names(stores(STATES, shift=5), [named], {})[0] == {}
    with pytest.raises(ms.InputError, match="No cell is in state 4"):
        anchor_name(stores(STATES), NameState(state=4, name="flat"))
