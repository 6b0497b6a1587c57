"""Going down the list of steps: which are called for, what each is given, and its digests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import repeat

from morphoscale import __version__
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.keys import FieldKey
from morphoscale.pipeline.product import Product, declared_settings
from morphoscale.pipeline.step import EVERYTHING, Step, StepInput
from morphoscale.pipeline.steps import STEPS
from morphoscale.store.digest import combine, digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.step_records import StepRecord

_RESULT_SETTINGS = [name for name in Settings.model_fields if name != "cluster"]


def steps_by_name() -> dict[str, list[Step]]:
    """In their order, each with its alternatives."""
    return {step.name: [each for each in STEPS if each.name == step.name] for step in STEPS}


@dataclass(frozen=True)
class Planned:
    """A step that is called for."""

    given: StepInput
    recipe: str
    """The digest of all that it depends on, but for the fields' own data."""
    product: Product
    """For a step of frames or fields, the digests that its outputs will have."""

    @property
    def digest(self) -> str:
        keys = self.given.stores
        if self.product.exists:
            return self.product.for_run(keys)
        data = (each.for_run(keys) for each in self.given.products.values() if each.fields)
        return combine([self.recipe, *data])


@dataclass
class Plan:
    """One pass down the list."""

    folder: RunFolder
    settings: Settings
    engine: Engine
    stores: dict[FieldKey, FieldStore]
    products: dict[str, Product]
    """Of the inputs, and of the steps that are up to date."""
    done: dict[str, str] = field(default_factory=dict)
    """The digest of each of those steps; empty for one that is not called for."""
    stale: set[str] = field(default_factory=set)
    """The others. Those for frames or fields have `products` too, if their digests are known."""

    def resolve(self, alternatives: list[Step], *, to_run: bool) -> Planned | None:
        """A step that is `to_run` must do without the stale steps that it comes after."""
        for step in alternatives:
            names = _RESULT_SETTINGS if step.settings == EVERYTHING else step.settings
            settings, of_settings = declared_settings(self.settings, names)
            products = {name: self._product(name, to_run) for name in self._after(step)}
            previous = self.folder.steps.read(step.name) if step.per == "run" else None
            # A step for the run may end after a field that it has read fails in another step.
            stores = dict(self.stores) if step.per == "run" else self.stores
            given = StepInput(step, settings, products, stores, self.folder, self.engine, previous)
            if step.when(given):
                shared = {name: each.digest or each.exists for name, each in products.items()}
                recipe = digest(__version__, step.name, of_settings, shared)
                product = self._digests(step, recipe, products)
                if kinds := step.corrected_by:
                    product = product.corrected(self.products["corrections"].value, kinds)
                return Planned(given, recipe, product)
        return None

    def waits(self, alternatives: list[Step]) -> bool:
        """Whether the step's digest is unknown until an earlier one has run."""
        names = (name for step in alternatives for name in self._after(step))
        return any(name.partition(".")[0] in self.stale - self.products.keys() for name in names)

    def finish(self, planned: Planned, record: StepRecord | None = None) -> None:
        name, product = planned.given.step.name, planned.product
        self.done[name] = planned.digest
        self.products[name] = (
            Product(record.value, record.outcome, tables=record.tables) if record else product
        )

    def skip(self, name: str) -> None:
        self.done[name], self.products[name] = "", Product()

    def _after(self, step: Step) -> Iterator[str]:
        for name in step.after:
            yield from [*self.done, *sorted(self.stale)] if name in EVERYTHING else [name]

    def _product(self, name: str, to_run: bool) -> Product:
        whole, _, part = name.partition(".")
        absent = whole in self.stale and (to_run or whole not in self.products)
        product = Product() if absent else self.products[whole]
        return product.part(part) if part else product

    def _digests(self, step: Step, recipe: str, products: Mapping[str, Product]) -> Product:
        data = [each for each in products.values() if each.fields]
        if step.per == "run":
            return Product()
        if step.stage == "ingest":  # A copy is the same whichever release made it.
            return Product.by_frame(None, data[0].frames)
        fields = {key: combine([recipe, *(p.fields[key] for p in data)]) for key in self.stores}
        if step.per == "field":  # A mended frame keeps the digest of its outlines.
            frames = {} if step.group else data[0].frames
            return Product(fields=fields, frames=frames, group=step.group)

        def of_frames(key: FieldKey) -> list[str]:
            series = (p.frames[key] if p.frames else repeat(p.fields[key]) for p in data)
            return [combine([recipe, *each]) for each in zip(*series, strict=False)]

        product = Product.by_frame(None, {key: of_frames(key) for key in self.stores})
        return replace(product, fields=fields, group=step.group) if step.group else product
