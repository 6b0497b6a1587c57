"""The table `corrections`, and the names that they give to states. Other steps apply the rest."""

from morphoscale.corrections.listing import list_corrections, list_with_names
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.results import Results


def _list(given: StepInput) -> Results:
    return list_corrections(given["corrections"], given.stores, given["design.wells"], given.map)


def _name(given: StepInput) -> Outputs:
    stores, table = {key: given.field(key) for key in given.stores}, given.table("corrections")
    taken = given.settings.states.names
    names, found = list_with_names(table, stores, given["corrections.names"], taken)
    return Outputs(found.tables, found.notes, value={"names": names or None})


LIST = Step(
    "correction_list",
    "track",
    _list,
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
