"""The space of snippets and its map, fitted on sums and a sample, and each snippet's place."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import numpy as np

from morphoscale.analysis.cell_tables import cell_columns
from morphoscale.analysis.embedding import (
    SnippetModel,
    draw_snippets,
    feature_notes,
    fit_snippet_space,
    no_snippets,
    novelty_results,
)
from morphoscale.embed.atlas import Sample, fit_atlas
from morphoscale.embed.backends import Backend, CpuBackend, CumlBackend, cuml_problem
from morphoscale.embed.census import NoSnippetsError
from morphoscale.embed.saved import to_arrays
from morphoscale.embed.settings import EmbedSettings, SpaceSettings
from morphoscale.errors import InputError
from morphoscale.pipeline.step import CELLS, Columns, Outputs, Step, StepInput
from morphoscale.results import Results
from morphoscale.store import models
from morphoscale.store.field import FieldStore
from morphoscale.store.location import Location
from morphoscale.store.memos import kept_memo

MODEL = ("space", "atlas")
"""What a step comes after that calls `snippet_model`."""


def snippet_model(given: StepInput) -> SnippetModel | None:
    """None if the run has no snippets."""
    if not given.has("atlas"):
        return None
    return models.read_snippet_model(given.folder.root, given.digest_of(*MODEL))


def _fit_space(given: StepInput) -> Outputs:
    settings, appearance = SpaceSettings(**vars(given.settings.embed)), given["appearance"]
    if given["encoding.columns"] and not given.has("codes"):
        raise InputError(
            'There are too few cells to learn codes from. Take "codes" out of embed.features, or '
            "give latent.model."
        )
    try:
        space = fit_snippet_space(given.cells(), appearance, settings, given.settings.seed)
    except NoSnippetsError as error:
        return Outputs(notes=[str(error)])
    (given.folder.root / models.SPACE).write_arrays(to_arrays(space))
    return Outputs(notes=feature_notes(space.scaling, appearance), value=True, files=[models.SPACE])


def _copy_space(given: StepInput) -> Outputs:
    (given.folder.root / models.SPACE).ensure(given["reference.files"][models.SPACE])
    return Outputs(value=True, files=[models.SPACE])


def _fit_atlas(given: StepInput) -> Outputs:
    root, backend = given.folder.root, _choose_backend(given)
    space, settings = models.read_space(root), EmbedSettings(**vars(given.settings.embed))
    sample = draw_snippets(given.cells(), space, backend.sample_size, given.settings.seed)
    # Through the store, since tens of megabytes would burden the scheduler.
    (file := given.folder.scratch("snippet_sample.npz")).write_arrays(sample._asdict())
    given.engine.wait_until_warm()
    job = file, root / models.ATLAS, settings, backend
    card = models.ModelCard(
        length=space.length,
        features=space.scaling.features,
        backend=backend.name,
        fitted_snippets=len(sample.vectors),
        microstates=given.call(_lay_out, *job, gpu=isinstance(backend, CumlBackend)),
    )
    if (before := given.previous and given.previous.value["backend"]) not in (None, backend.name):
        given.engine.progress.say(f"The map is now fitted by {backend.name}, and was by {before}.")
    return _with_card(given, card)


def _copy_atlas(given: StepInput) -> Outputs:
    (given.folder.root / models.ATLAS).ensure(given["reference.files"][models.ATLAS])
    return _with_card(given, given["reference.card"])


def _with_card(given: StepInput, card: models.ModelCard) -> Outputs:
    (given.folder.root / models.CARD).write_json(value := card.model_dump(mode="json"))
    facts = {"choices": {"embed.backend": card.backend}}
    return Outputs(value=value, files=[models.ATLAS, models.CARD], facts=facts)


def _choose_backend(given: StepInput) -> Backend:
    wanted = given.settings.embed.backend
    if wanted == "cpu":
        return CpuBackend()
    problem = given.call(cuml_problem, gpu=True) if given.engine.has_gpu else "no GPU worker"
    if problem and wanted == "cuml":
        raise InputError(
            f'embed.backend is "cuml", which cannot be used: {problem}. Install morphoscale[cuda] '
            "on a worker with an NVIDIA GPU, or use --set embed.backend=cpu."
        )
    return CpuBackend() if problem else CumlBackend()


def _prepare(given: StepInput) -> None:
    _choose_backend(given)
    given.engine.warm_up(_compile)


def _compile() -> None:
    """After a fresh install, that is worth doing beside other work."""
    vectors = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    fit_atlas(Sample(vectors, np.arange(40)), EmbedSettings(), CpuBackend()).place(vectors)


def _lay_out(sample: Location, file: Location, settings: EmbedSettings, backend: Backend) -> int:
    atlas = fit_atlas(Sample(**sample.read_arrays()), settings, backend)
    file.write_arrays(to_arrays(atlas))
    return len(atlas.centres)


def _snippets_task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
    if given.has("atlas") and field.key[:2] in given["included"]:
        how = given.digest_of(*MODEL), given.has("reference.card"), given["provisional"]
        return partial(_place, field, *how)
    return partial(Columns, no_snippets())


def _place(field: FieldStore, digest: str, novelty: bool, provisional: bool) -> Columns:
    model = models.read_snippet_model(field.root, digest)
    cells = field.columns(cell_columns(model.space.scaling.features))
    with kept_memo(field.memo_file("snippets")) if provisional else nullcontext() as memo:
        memo = memo and memo.about(digest)
        return Columns(model.place(field.key, cells, novelty=novelty, memo=memo))


def _novelty(given: StepInput) -> Results:
    model = snippet_model(given)
    assert model is not None
    return novelty_results(given.cells(), model)


SPACE_OF_REFERENCE = Step(
    "space",
    "embed",
    _copy_space,
    after=("reference.files",),
    when=lambda given: given.has("reference.files"),
    files=(models.SPACE,),
)
SPACE = Step(
    "space",
    "embed",
    _fit_space,
    settings=("seed", *(f"embed.{name}" for name in SpaceSettings.model_fields)),
    after=(*CELLS, "appearance", "encoding.columns"),
    topic="embed",
    files=(models.SPACE,),
    fits_sample=True,
)
ATLAS_OF_REFERENCE = Step(
    "atlas",
    "embed",
    _copy_atlas,
    after=("reference.files", "reference.card"),
    when=lambda given: given.has("reference.files"),
    files=(models.ATLAS, models.CARD),
)
ATLAS = Step(
    "atlas",
    "embed",
    _fit_atlas,
    settings=("seed", "embed.n_neighbors", "embed.umap_seed", "embed.microstates", "embed.backend"),
    after=(*CELLS, "space"),
    # While the space is still to be fitted, a map is to be prepared for.
    when=lambda given: given["space"] or not given.has("space"),
    files=(models.ATLAS, models.CARD),
    fits_sample=True,
    prepare=_prepare,
)
SNIPPETS = Step(
    "snippets",
    "embed",
    _snippets_task,
    after=(*CELLS, *MODEL, "reference.card", "provisional"),
    per="field",
    every_cell=False,
)
NOVELTY = Step(
    "novelty",
    "embed",
    _novelty,
    after=("snippets", "included", *MODEL, "reference.card"),
    when=lambda given: given.has("reference.card"),
    topic="embed",
)
