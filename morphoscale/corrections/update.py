"""Bringing one field's labels and cell table up to date, without the input or the other fields.

The run's own steps do the measuring and tracking, under the digests that a run would give them.
So the result is a run's, and the next run does not do it again.
"""

from contextlib import nullcontext
from typing import cast

from morphoscale.config import Settings
from morphoscale.corrections.applying import correction_task
from morphoscale.corrections.carrying import carrying
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.of_run import RunCorrections
from morphoscale.engine.engine import Engine
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.pipeline.field_tasks import field_graph
from morphoscale.pipeline.plan import Plan
from morphoscale.pipeline.product import Product
from morphoscale.pipeline.step import Step
from morphoscale.pipeline.steps import features, labels, links, tracks_table
from morphoscale.store.digest import combine
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest


def update_field(folder: RunFolder, manifest: Manifest, field: CorrectedField) -> None:
    """The caller holds the folder's lock."""
    later = [group for group in manifest.groups if group.name not in ("features", "links")]
    if not field.has_masks:
        is_due = correction_task(field, "features", tracks_table.FEATURES.corrected_by)
        with carrying(folder, field, later) if is_due else nullcontext():
            _correct(field, tracks_table.FEATURES, tracks_table.LINKS)
        return
    plan = _plan(folder, manifest, field)
    if field.pending and plan.settings.segment.foreground.probabilities:
        raise InputError("Measuring needs the input's probabilities: use `morphoscale resume`.")
    with carrying(folder, field, later) if field.pending else nullcontext():
        _correct(field, labels.FROM_MASKS)
        for step in [features.FEATURES, links.LINKS] if field.pending else [links.LINKS]:
            planned = plan.resolve([step], to_run=True)
            assert planned
            for task in field_graph(field.store.key, [(planned.given, planned.product)]):
                task.call()


def _correct(field: CorrectedField, *steps: Step) -> None:
    for step in steps:
        if task := correction_task(field, step.name, step.corrected_by):
            task()


def _plan(folder: RunFolder, manifest: Manifest, field: CorrectedField) -> Plan:
    """A plan of one field that has come as far as its labels, from the records alone."""
    key = field.store.key
    corrections = RunCorrections(field.corrections, {}, {key})
    frames = [record.digest for record in field.store.frame_records()]
    # Mended labels are made for the whole field, under one digest.
    whole = frames[0] if manifest.steps.get("outlines") else combine(frames)
    computed = Product(fields={key: whole}, frames={key: frames})
    products = {
        "corrections": Product(corrections),
        "labels": computed.corrected(corrections, labels.FROM_MASKS.corrected_by),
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
