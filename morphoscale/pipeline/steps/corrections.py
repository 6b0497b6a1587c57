"""The table `corrections`, and the names that they give to states. Other steps apply the rest."""

from morphoscale.corrections.listing import list_corrections, with_names
from morphoscale.pipeline.step import Outputs, Step, StepInput


def _name(given: StepInput) -> Outputs:
    stores, taken = {key: given.field(key) for key in given.stores}, given.settings.states.names
    names, found = with_names(given.table("corrections"), stores, given["corrections.names"], taken)
    return Outputs(found.tables, found.notes, value={"names": names or None})


LIST = Step(
    "correction_list",
    "track",
    lambda given: list_corrections(
        given["corrections"], given.stores, given["design.wells"], given.map
    ),
    after=("corrections", "labels", "features", "links", "design.wells"),
    when=lambda given: given["corrections"].every,
)
NAMES = Step(
    "state_names",
    "analyze",
    _name,
    settings=("states.names",),
    after=("corrections.names", "correction_list", "features", "states"),
    when=lambda given: given["corrections.names"],
)
