"""The run's own copy of all that it takes from `embed.reference`."""

from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.store.models import CARD
from morphoscale.store.reference import COPIES, Reference


def _copy(given: StepInput) -> Outputs:
    reference: Reference = given["reference"]
    files = reference.files | {CARD: reference.facts.model_dump_json(indent=1).encode()}
    # The facts go first and come last, so that they never describe another reference's files.
    (given.folder.root / COPIES[CARD]).remove()
    for name, content in files.items():
        (given.folder.root / COPIES[name]).ensure(content)
    return Outputs(files=[COPIES[name] for name in files])


COPY = Step(
    "reference_copy",
    "calibrate",
    _copy,
    after=("reference",),
    when=lambda given: given.has("reference"),
    files=tuple(COPIES.values()),
    costly=True,
)
