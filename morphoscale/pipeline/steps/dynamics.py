"""The model of the states, each cell's state, and the tables of states and dynamics."""

from collections.abc import Callable
from functools import partial

from morphoscale.analysis.clusters.marker_tables import PREFIX
from morphoscale.analysis.states.find import EVIDENCE, describe_states
from morphoscale.analysis.states.fitting import fit_states
from morphoscale.analysis.states.state_model import no_states
from morphoscale.dynamics.hmm.choice import compile_kernels
from morphoscale.pipeline.step import CELLS, Columns, Outputs, Step, StepInput
from morphoscale.pipeline.steps.embedding import MODEL, snippet_model
from morphoscale.results import Results
from morphoscale.sources.tracks.fields import carried_name
from morphoscale.store import models
from morphoscale.store.field import FieldStore


def _fit(given: StepInput) -> Outputs:
    settings, model, cells = given.settings, snippet_model(given), given.cells()
    if model is None or not cells.keys:
        return Outputs()
    states, found = fit_states(
        cells,
        model,
        settings.states,
        n_frames=max(field.layout.n_frames for field in given.stores.values()),
        seed=settings.seed,
        all_tracked=settings.track.links_all_cells,
        # A reference's states come with its map, unless the user asks for a number of their own.
        inherited=None if settings.states.count else given["reference.states"],
    )
    if states is None:
        return Outputs()
    (given.folder.root / models.STATES).write_json(states.model_dump(mode="json"))
    return Outputs(found.tables, found.notes, value=True, files=[models.STATES])


def _task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
    wanted = given["state_model"] and field.key[:2] in given["included"]
    return partial(_label, field, given.digest_of("state_model") if wanted else None)


def _label(field: FieldStore, digest: str | None) -> Columns:
    if digest is None:
        return Columns(no_states(field.columns([])))
    states, scaling = models.read_states(field.root, digest)
    return Columns(states.label(field.columns(states.columns(scaling)), scaling))


def _describe(given: StepInput) -> Results:
    settings, root, digest = given.settings, given.folder.root, given.digest_of("state_model")
    markers = given["marker_frames"][0] if given.has("markers") else ()
    return describe_states(
        given.cells(),
        given["design"],
        snippet_model(given),
        models.read_states(root, digest)[0] if given["state_model"] else None,
        given["times"],
        evidence={name: table for name in EVIDENCE if (table := given.table(name)) is not None},
        names=settings.states.names | dict(given["state_names.names"] or ()),
        seed=settings.seed,
        all_tracked=settings.track.links_all_cells,
        frames=given.table("frames"),
        labels=[*map(carried_name, settings.table.annotations), *(PREFIX + m for m in markers)],
    )


_PLACED = (*CELLS, "snippets", *MODEL)

STATE_MODEL = Step(
    "state_model",
    "analyze",
    _fit,
    settings=("seed", "states.method", "states.count", "states.merge", "track.links_all_cells"),
    after=(*_PLACED, "reference.states"),
    fits_sample=True,
    prepare=lambda given: given.engine.warm_up(compile_kernels),
    files=(models.STATES,),
    topic="dynamics",
)
STATES = Step("states", "analyze", _task, after=(*_PLACED, "state_model"), per="field")
DYNAMICS = Step(
    "dynamics",
    "analyze",
    _describe,
    settings=("seed", "states.names", "table.annotations", "track.links_all_cells"),
    after=(
        *(*_PLACED, "state_model", "states", "design", "times"),
        *("frames_table", "markers", "marker_frames", "state_names.names"),
    ),
)
