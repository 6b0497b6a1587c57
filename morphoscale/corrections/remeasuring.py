"""Measuring one field's corrected frames and tracking it again, outside a run.

The run's own steps do it, under the digests that a run would give them. So the result is a run's,
and the next run does not do it again.
"""

from typing import cast

from morphoscale.config import Settings
from morphoscale.corrections.applying import correction_task
from morphoscale.corrections.edits import OF_LABELS
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.of_run import RunCorrections
from morphoscale.engine.engine import Engine
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.pipeline.field_tasks import field_graph
from morphoscale.pipeline.plan import Plan
from morphoscale.pipeline.product import Product
from morphoscale.pipeline.steps import features, links
from morphoscale.store.digest import combine
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest


def remeasure(folder: RunFolder, manifest: Manifest, field: CorrectedField) -> None:
    plan = _plan(folder, manifest, field)
    if plan.settings.segment.foreground.probabilities:
        raise InputError("Measuring needs the input's probabilities: use `morphoscale resume`.")
    if correct_labels := correction_task(field, "labels", OF_LABELS):
        correct_labels()
    for step in (features.FEATURES, links.LINKS):
        planned = plan.resolve([step], to_run=True)
        assert planned
        for task in field_graph(field.store.key, [(planned.given, planned.product)]):
            task.call()


def _plan(folder: RunFolder, manifest: Manifest, field: CorrectedField) -> Plan:
    """A plan of one field that has come as far as its labels, from the records alone."""
    key = field.store.key
    corrections = RunCorrections(field.corrections, {}, {key})
    records = field.store.frame_records()
    frames = [record.digest for record in records]
    whole = records[0].movie or combine(frames)
    computed = Product(fields={key: whole}, frames={key: frames})
    products = {
        "corrections": Product(corrections),
        "labels": computed.corrected(corrections, OF_LABELS),
        "interval_min": Product.of(manifest.interval_min),
        "probabilities": Product(),
    }
    for name in ("calibration", "forest"):
        products[name] = _left_by(folder, name) if manifest.steps.get(name) else Product()
    settings = Settings.model_validate(manifest.settings)
    # These steps hand their work over as tasks, and never ask for a cluster.
    return Plan(folder, settings, cast(Engine, None), {key: field.store}, products)


def _left_by(folder: RunFolder, step: str) -> Product:
    if not (record := folder.steps.read(step)):
        raise DamagedFileError(folder.steps.file(step).url)
    return Product(record.value, record.outcome)
