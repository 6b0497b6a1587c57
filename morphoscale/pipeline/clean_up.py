"""Deleting what no step vouches for any more."""

from morphoscale.pipeline.plan import Plan
from morphoscale.pipeline.steps import STEPS
from morphoscale.store.corrections import CORRECTIONS
from morphoscale.store.location import PARTIAL
from morphoscale.store.manifest import Manifest


def clean_up(plan: Plan, manifest: Manifest) -> None:
    """After a run that ended well.

    A reader of the plain Parquet folders would otherwise get rows of a well that has left the
    input. Images and labels stay, so that nothing costly is lost if it comes back.
    """
    folder, root = plan.folder, plan.folder.root
    costly = {step.name for step in STEPS if step.costly}
    wanted = {root / table.file for table in manifest.tables.values()}
    for step in STEPS:
        if plan.done.get(step.name) == "" and step.name not in costly:
            for file in (folder.steps.file(step.name), *(root / name for name in step.files)):
                file.remove()
        elif record := folder.steps.read(step.name):
            wanted |= {root / file for file in record.files}
    groups = {*manifest.groups, *(step.group for step in STEPS if step.name in plan.stale)}
    for key in manifest.fields:
        field = plan.stores.get(key) or folder.field(key)
        wanted |= {file for group in groups if group for file in field.group_files(group)}
    unless_wanted = (f"{root}/tables/", f"{root}/records/results/")
    scratch = () if plan.stale else (folder.scratch("").url,)
    for file in root.files():
        ours = file.url.startswith(unless_wanted) and file.url.endswith((".parquet", ".json"))
        if (
            (ours and file not in wanted)
            or file.url.startswith(scratch)
            or (file.url.endswith(PARTIAL) and not file.url.startswith(f"{root}/{CORRECTIONS}/"))
        ):
            file.remove()
