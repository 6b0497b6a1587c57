"""How a step is declared, what it is given, and what it hands back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, FieldWork
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.keys import FieldKey
from morphoscale.pipeline.product import Product
from morphoscale.results import Results
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Stage
from morphoscale.store.step_records import StepRecord, last_tables

EVERYTHING = ("*",)
"""As a step's `settings`: all but the cluster's. In its `after`: all earlier steps."""

CELLS = ("features", "properties", "links", "markers", "flags", "codes", "included")
"""What a step comes after that reads the cell tables of the wells in the analysis."""

Result = TypeVar("Result")


@dataclass(frozen=True)
class Step:
    """Its digest is made from the release, its `settings` and what it comes `after`.

    It is shown those and nothing else, so it cannot depend on what its digest leaves out. Steps of
    one name are alternatives: the first that is called for is taken.
    """

    name: str
    stage: Stage
    run: Callable[..., Any]
    """By `per`:

    - "run": `(given) -> Results` or `Outputs`. Or a `Task` that gives them, on which one worker
      goes on to the end of the stage. Only later stages may then come after the step.
    - "field": `(given, field) -> () -> Columns`. They become the column group of its name.
      Mending's task takes the field's digest instead, and writes the labels.
    - "frame": `(given, field, frames) -> () -> Iterable[Written]`, to fill one of the field's
      arrays. For a column group the `frames` are a whole block, and it returns a `Measure`.

    For fields and frames it is called on the driver, and returns the task for a worker.
    """
    _: KW_ONLY
    settings: tuple[str, ...] = ()
    """Sections, or single settings such as "embed.length"."""
    after: tuple[str, ...] = ()
    """Earlier steps and inputs, or a part of one's value such as "calibration.tracker"."""
    per: Literal["run", "field", "frame"] = "run"
    when: Callable[["StepInput"], object] = lambda given: True
    """If false, what the step once left is removed."""
    on: Literal["worker", "gpu", "driver"] = "worker"
    """Where its tasks for fields or frames run."""
    same_on_cpus: Callable[["StepInput"], bool] = lambda given: False
    """Whether a CPU gives what a GPU does, so that both may take its tasks."""
    files: tuple[str, ...] = ()
    """What it may write below the run folder, besides its tables."""
    every_cell: bool = True
    """Whether its group has a row for each cell."""
    still_holds: Callable[["StepInput"], bool] | None = None
    """Asked when only the fields' data have changed: may its `previous` result stand?"""
    fits_sample: bool = False
    """Whether a provisional update may keep it, until the experiment has outgrown it."""
    costly: bool = False
    """Whether its files are kept while it is not called for."""
    prepare: Callable[["StepInput"], None] | None = None
    """Called before any step has worked, if this one will have to: to refuse, or to warm up."""
    corrected_by: tuple[str, ...] = ()
    """The kinds of correction that are applied to what it leaves, without its being redone."""
    topic: str = ""
    """What its notes are filed under, if not its name."""

    @property
    def group(self) -> Group | None:
        if self.per == "run" or self.name in FieldStore.ARRAYS:
            return None
        return Group(self.name, self.per == "frame", self.every_cell)


@dataclass(frozen=True)
class Outputs(Results):
    """What a step for the whole run leaves, if that is more than tables and notes."""

    value: Any = None
    """JSON for later steps."""
    files: Sequence[str] = ()
    """Those of its `files` that it has written. The others are removed."""
    memo: Any = None
    """JSON for its own `still_holds`."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Entries for run.json: `calibration`, or additions to `choices` or `weights`."""


class Columns(NamedTuple):
    table: pd.DataFrame
    """With `frame` and `label`."""
    record: Mapping[str, Any] = {}


@dataclass(frozen=True)
class StepInput:
    """It stays on the driver."""

    step: Step
    settings: Settings
    """Only those that the step declares."""
    products: Mapping[str, Product]
    """Of what the step comes after."""
    stores: Mapping[FieldKey, FieldStore]
    """The fields that have not failed."""
    folder: RunFolder
    engine: Engine
    previous: StepRecord | None
    """What the step left when it last ran."""

    def __getitem__(self, name: str) -> Any:
        """The value of an input or an earlier step; None if the run has no such thing."""
        return self.products[name].value

    def has(self, name: str) -> bool:
        return self.products[name].exists

    def digest_of(self, *names: str) -> str:
        """For a cache of what these steps left."""
        return " ".join(self.products[name].digest for name in names)

    def table(self, name: str) -> pd.DataFrame | None:
        """A results table of one of the steps that this one comes after."""
        made = last_tables({step: product.tables for step, product in self.products.items()})
        return self.folder.steps.read_table(made[name][1]) if name in made else None

    @property
    def groups(self) -> tuple[Group, ...]:
        return tuple(product.group for product in self.products.values() if product.group)

    def field(self, key: FieldKey) -> FieldStore:
        return self.stores[key].showing(self.groups)

    def cells(self) -> CellTables:
        """The tables of the wells in the analysis. Each task reads its own."""

        def run(work: Mapping[FieldKey, FieldWork[Any]], columns: Sequence[str]) -> Iterable[Any]:
            jobs = [(self.field(key), own) for key, own in work.items()]
            return self.map(_on_cells, jobs, columns, brief=True)

        return CellTables([key for key in self.stores if key[:2] in self["included"]], run)

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *shared: object, **how: Any
    ) -> Iterator[Result]:
        return self.engine.map(self.step.stage, function, items, *shared, **how)

    def call(self, function: Callable[..., Result], *args: object, gpu: bool = False) -> Result:
        return self.engine.call(self.step.stage, partial(function, *args), gpu=gpu)


def _on_cells(job: tuple[FieldStore, FieldWork[Result]], columns: Sequence[str]) -> Result:
    field, work = job
    return work(field.key, field.columns(columns))
