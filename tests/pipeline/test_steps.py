"""All that the runner does follows from the list of steps."""

from functools import partial

import pandas as pd
import pytest

import morphoscale as ms
from morphoscale.pipeline import steps
from morphoscale.pipeline.step import Columns, Step
from morphoscale.results import Results


def doubled_area(field):
    cells = field.cells(["area_px"])
    return Columns(cells[["frame", "label"]].assign(doubled=2 * cells["area_px"]))


def total(given):
    sums = given.cells().sum_by_well(lambda _, cells: cells["doubled"].sum(), ["doubled"])
    return Results({"total": pd.DataFrame({"total": [sum(sums) * given.settings.embed.length]})})


DOUBLED = Step(
    "doubled",
    "encode",
    lambda given, field: partial(doubled_area, field),
    settings=("markers.ring_px",),
    after=("features",),
    per="field",
    when=lambda given: given.settings.markers.ring_px > 1,
    on="driver",
)
TOTAL = Step(
    "total",
    "encode",
    total,
    settings=("embed.length",),
    after=("doubled", "included"),
    when=lambda given: given.has("doubled"),
)


@pytest.fixture
def add(monkeypatch):
    def add(*new):
        listed = (*steps.STEPS[:-1], *new, steps.STEPS[-1])
        monkeypatch.setattr("morphoscale.pipeline.plan.STEPS", listed)
        monkeypatch.setattr("morphoscale.pipeline.runner.STEPS", listed)
        monkeypatch.setattr("morphoscale.pipeline.clean_up.STEPS", listed)

    return add


def test_a_step_needs_only_its_declaration(experiment, add):
    add(DOUBLED, TOTAL)
    assert "total" not in experiment.run().tables
    run = experiment.run(until="encode")
    cells = run.cells().compute()
    assert (cells["doubled"] == 2 * cells["area_px"]).all()
    assert run.table("total")["total"].item() == 16 * cells["area_px"].sum()
    assert experiment.rewritten_by(until="encode") == set()
    written = experiment.rewritten_by({"embed.length": 4}, until="encode")
    assert {name for name in written if "total" not in name} == set()
    assert ms.open(experiment.out).table("total")["total"].item() == 8 * cells["area_px"].sum()
    experiment.run({"markers.ring_px": 1}, until="encode")
    assert [file for file in experiment.out.rglob("*.*") if "total" in file.name] == []
    assert not [*experiment.out.glob("tables/doubled/*/*")]


@pytest.mark.parametrize(
    ("peek", "error"),
    [
        (lambda given: given.settings.seed, AttributeError),
        (lambda given: given.settings.embed.components, AttributeError),
        (lambda given: given["calibration"], KeyError),
        (lambda given: given.field(next(iter(given.stores))).read_group("links"), KeyError),
    ],
    ids=["setting", "rest of a section", "step", "column group"],
)
def test_a_step_cannot_read_what_its_digest_leaves_out(experiment, add, peek, error):
    add(Step("peek", "ingest", peek, settings=("embed.length",), after=("features",)))
    with pytest.raises(error):
        experiment.run(until="ingest")
