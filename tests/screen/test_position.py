import numpy as np
import pandas as pd
import pytest

import morphoscale as ms
from morphoscale.analysis.hits.notes import layout_notes
from morphoscale.design.wells import well_name
from morphoscale.screen.places import Places
from morphoscale.screen.well_model import WellModel

ROW, COLUMN = np.divmod(np.arange(96), 12)
DEPTH = np.min([ROW, COLUMN, 7 - ROW, 11 - COLUMN], axis=0)
WELLS = list(map(well_name, ROW, COLUMN))
SIDE_BY_SIDE = np.where((DEPTH >= 2) & (abs(COLUMN - 5.5) < 3), "control", np.arange(96) // 3)
BY_COLUMN = np.where(COLUMN == 1, "control", COLUMN)


def hits_of(conditions, shift, seed=0, **settings):
    """Of a plate with six features, of which `shift` moves the first two."""
    values = np.random.default_rng(seed).normal(size=(96, 6))
    values[:, :2] += np.reshape(shift, (-1, 1))
    wells = pd.DataFrame(values, columns=list("abcdef")).assign(well=WELLS)
    design = ms.PlateDesign(pd.DataFrame({"well": WELLS, "condition": conditions}), **settings)
    return ms.call_well_hits(wells, design).set_index("condition")


def test_patterns_as_terms_are_generalised_least_squares():
    rng, ones = np.random.default_rng(0), np.ones(96, int)
    places = Places(0 * ones, ROW, COLUMN, 8 * ones, 12 * ones, ones)
    treatment, weight, y = np.arange(96) // 8, rng.uniform(0.5, 2, 96), rng.normal(size=96)
    patterns = {"edge": 2.0, "neighbourhood": 0.5}
    terms, x = places.terms(patterns), np.column_stack([ones, np.eye(12)[treatment, 1:]])
    precision = np.linalg.inv(np.diag(1 / weight) + terms @ terms.T)
    inverse = np.linalg.inv(x.T @ precision @ x)

    model = WellModel(0 * ones, treatment, 12, weight, places=places, patterns=patterns)
    assert model.fit(y[:, None]).effects[1:, 0] == pytest.approx(
        (inverse @ x.T @ precision @ y)[1:]
    )
    assert model.variance[1:] == pytest.approx(np.diag(inverse)[1:])
    assert model.df == 84


@pytest.mark.parametrize(
    ("conditions", "shift"),
    [(SIDE_BY_SIDE, 5 * np.exp(-DEPTH / 3)), (BY_COLUMN, COLUMN / 3)],
    ids=["edge", "gradient"],
)
def test_a_pattern_on_the_plate_makes_no_hit_and_says_so(conditions, shift):
    assert hits_of(conditions, shift, position=False)["hit"].sum() >= 3
    tables = [hits_of(conditions, shift, seed) for seed in range(5)]
    assert sum(table["hit"].any() for table in tables) <= 1
    assert tables[0]["reason"].str.startswith("confounded with position").sum() >= 3


def test_a_true_hit_on_the_edge_is_kept():
    table = hits_of(SIDE_BY_SIDE, 5 * np.exp(-DEPTH / 3) + 4 * (SIDE_BY_SIDE == "1"))
    assert table.index[table["hit"]].tolist() == ["1"]


def test_a_strong_effect_in_a_column_of_its_own_is_a_hit():
    table = hits_of(BY_COLUMN, 9 * (COLUMN == 4))
    assert table.index[table["hit"]].tolist() == ["4"]


def test_controls_that_have_the_edge_to_themselves_allow_no_hit():
    conditions = np.where(DEPTH == 0, "control", np.arange(96) % 5)
    table = hits_of(conditions, 5 * (DEPTH == 0))
    assert not table["hit"].any()
    assert table["reason"].str.contains("cannot tell it from an effect of the plate's edge").all()
    design = ms.PlateDesign(pd.DataFrame({"well": WELLS, "condition": conditions}))
    assert "cannot be hits" in " ".join(layout_notes(design))
