"""The tables of states and dynamics."""

from morphoscale.analysis.states.find import describe_states
from morphoscale.pipeline.step import CELLS, Step, StepInput
from morphoscale.pipeline.steps.embedding import MODEL, snippet_model
from morphoscale.results import Results


def _run(given: StepInput) -> Results:
    settings = given.settings
    return describe_states(
        given.cells(),
        given["design"],
        snippet_model(given),
        given["times"],
        settings.states,
        seed=settings.seed,
        all_tracked=settings.track.links_all_cells,
        # A reference's states come with its map, unless the user asks for a number of their own.
        inherited=None if settings.states.count else given["reference.states"],
    )


DYNAMICS = Step(
    "dynamics",
    "analyze",
    _run,
    settings=("seed", "states", "track.links_all_cells"),
    after=(*CELLS, "snippets", *MODEL, "design", "times", "reference.states"),
)
