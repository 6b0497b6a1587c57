"""Bringing one field's labels and cell table up to date, without the input or the other fields."""

from contextlib import nullcontext

from morphoscale.corrections.applying import correction_task
from morphoscale.corrections.carrying import carrying
from morphoscale.corrections.edits import LINK_KINDS, OF_LABELS, OF_TABLES
from morphoscale.corrections.field import CorrectedField
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest


def update_field(folder: RunFolder, manifest: Manifest, field: CorrectedField) -> None:
    """The caller holds the folder's lock."""
    later = [group for group in manifest.groups if group.name not in ("features", "links")]
    if field.pending:
        # A link alone does not pay for importing every step.
        from morphoscale.corrections.remeasuring import remeasure

        with carrying(folder, field, later):
            remeasure(folder, manifest, field)
        return
    steps = {"labels": OF_LABELS, "links": LINK_KINDS} if field.has_masks else OF_TABLES
    for step, kinds in steps.items():
        if task := correction_task(field, step, kinds):
            with carrying(folder, field, later) if step == "features" else nullcontext():
                task()
