"""The `embed` stage: fit the model on sums and a sample, then place every field's snippets."""

from functools import partial

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.embed.atlas import Sample, fit_atlas, sample_snippets
from morphoscale.embed.backends import Backend, CpuBackend, CumlBackend, cuml_problem
from morphoscale.embed.census import NoSnippetsError, take_census
from morphoscale.embed.saved import to_arrays
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.selection import select_features
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.space import fit_space
from morphoscale.embed.umap_import import import_umap
from morphoscale.errors import InputError
from morphoscale.features.names import FEATURES
from morphoscale.pipeline.cells import on_cluster, read_cells
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import (
    ATLAS,
    CARD,
    SPACE,
    ModelCard,
    embedding_digest,
    read_atlas,
    read_card,
    read_space,
    space_digest,
)
from morphoscale.pipeline.reference import adopt_reference, open_reference
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.results import Results

STAGE = "embed"
GROUP = "snippets"
_SAMPLE = "snippet_sample.npz"


def embed(context: Context) -> None:
    """Leave the model, and a `snippets` group for each field: empty if no snippet exists."""
    if reference := context.settings.embed.reference:
        adopt_reference(context, open_reference(reference))
    context.results(STAGE, embedding_digest(context), partial(_embed, context))
    if card := read_card(context.folder):
        context.manifest.choices["embed.backend"] = card.backend


def warm_up() -> None:
    """Compile what a fit needs. After a fresh install, that is worth doing beside other work."""
    import_umap()
    vectors = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    fit_atlas(Sample(vectors, np.arange(40)), EmbedSettings(), CpuBackend()).place(vectors)


def _embed(context: Context) -> Results:
    # The last embedding's record must not outlive its files, should this one be interrupted.
    context.folder.results.write(STAGE, Results(), digest="")
    fields = context.fields
    for key in context.cell_digests.keys() - {field.key for field in fields}:
        context.folder.field(key).group_file(GROUP).remove()
    if context.settings.embed.reference:
        return _apply_reference(context)
    try:
        _fit(context)
    except NoSnippetsError as error:
        for name in (CARD, ATLAS, SPACE):
            (context.folder.model / name).remove()
        list(context.engine.map(STAGE, _write_no_snippets, fields))
        return Results(notes=[str(error)])
    _place_all(context, flag_novel=False)
    return Results(notes=_feature_notes(read_space(context.folder).scaling, context.features))


def _fit(context: Context) -> None:
    folder, settings, seed = context.folder, context.settings.embed, context.settings.seed
    card = read_card(folder)
    if card and card.atlas_digest == embedding_digest(context):
        return
    features = select_features(settings.features, context.features)
    backend = _choose_backend(context)
    census = take_census(on_cluster(context, STAGE), settings.length)
    each = on_cluster(context, STAGE, list(features))
    (folder.model / CARD).remove()
    if (folder.model / SPACE).arrays_digest() != space_digest(context):
        space = fit_space(each, census, features, settings, seed)
        (folder.model / SPACE).write_arrays(to_arrays(space), space_digest(context))
    sample = sample_snippets(each, census, read_space(folder), backend.sample_size, seed)
    # Through the store, since tens of megabytes would burden the scheduler.
    folder.record(_SAMPLE).write_arrays(sample._asdict(), space_digest(context))
    digests = space_digest(context), embedding_digest(context)
    on_gpu = isinstance(backend, CumlBackend)
    context.engine.wait_until_warm()
    context.engine.call(STAGE, _fit_atlas, folder, settings, backend, *digests, gpu=on_gpu)
    folder.record(_SAMPLE).remove()


def _choose_backend(context: Context) -> Backend:
    wanted, engine = context.settings.embed.backend, context.engine
    if wanted == "cpu":
        return CpuBackend()
    problem = engine.call(STAGE, cuml_problem, gpu=True) if engine.has_gpu else "no GPU worker"
    if problem and wanted == "cuml":
        raise InputError(
            f'embed.backend is "cuml", which cannot be used: {problem}. Install morphoscale[cuda] '
            "on a worker with an NVIDIA GPU, or use --set embed.backend=cpu."
        )
    return CpuBackend() if problem else CumlBackend()


def _fit_atlas(
    folder: RunFolder, settings: EmbedSettings, backend: Backend, of_space: str, of_atlas: str
) -> None:
    import_umap()
    sample = Sample(**folder.record(_SAMPLE).read_arrays())
    atlas = fit_atlas(sample, settings, backend)
    (folder.model / ATLAS).write_arrays(to_arrays(atlas), of_atlas)
    card = ModelCard(
        length=settings.length,
        features=read_space(folder).scaling.features,
        backend=backend.name,
        fitted_snippets=len(sample.vectors),
        microstates=len(atlas.centres),
        space_digest=of_space,
        atlas_digest=of_atlas,
    )
    (folder.model / CARD).write_json(card.model_dump(mode="json"))


def _place_all(context: Context, *, flag_novel: bool) -> pd.DataFrame:
    """Place every field's snippets. Returns each well's counts."""
    model = (context.folder.model / ATLAS).arrays_digest()
    jobs = [
        (field, digest(model, context.cell_digests[field.key], flag_novel))
        for field in context.fields
    ]
    counts = context.engine.map(STAGE, _place, jobs, flag_novel)
    rows = [(*field.key[:2], *count) for (field, _), count in zip(jobs, counts, strict=True)]
    table = pd.DataFrame(rows, columns=["plate", "well", "n_snippets", "n_novel"])
    return table.groupby(["plate", "well"], as_index=False).sum()


def _place(job: tuple[FieldStore, str], flag_novel: bool) -> list[int]:
    field, wanted = job
    record = field.group_record(GROUP)
    if record.get("digest") == wanted:
        return list(record["counts"])
    space, atlas = read_space(RunFolder(field.root)), read_atlas(RunFolder(field.root))
    cells = read_cells(field, space.scaling.features)
    ends = cells.ends(space.length)
    placed = atlas.place(space.vectors(cells, ends))
    table = _snippet_table(field.cells([]).iloc[ends], placed.positions, placed.microstates)
    novel = placed.distances > atlas.reach
    if flag_novel:
        table["novel"] = novel
    counts = [len(ends), int(novel.sum())]
    field.write_group(GROUP, table, wanted, counts=counts)
    return counts


def _write_no_snippets(field: FieldStore) -> None:
    table = _snippet_table(field.cells([]).iloc[:0], np.zeros((0, 2)), np.zeros(0, dtype=int))
    field.write_group(GROUP, table, digest="no snippets")


def _snippet_table(last_cells: pd.DataFrame, positions: Floats, microstates: Ints) -> pd.DataFrame:
    return last_cells[["frame", "label"]].assign(
        umap_1=positions[:, 0].astype(np.float32),
        umap_2=positions[:, 1].astype(np.float32),
        microstate=microstates.astype(np.int32),
    )


def _apply_reference(context: Context) -> Results:
    wells = _place_all(context, flag_novel=True)
    length, total = read_space(context.folder).length, wells["n_snippets"].sum()
    note = f"The scaling, map and snippet length ({length}) are those of the reference run. "
    if total == 0:
        note += "No cell here was followed for that many frames in a row, so there are no snippets."
    elif np.isnan(read_atlas(context.folder).reach):
        note += "It has a single lineage, too few to tell which snippets are unlike it."
    else:
        note += (
            f"{wells['n_novel'].sum() / total:.1%} of snippets are unlike anything in it; "
            "about 1% would be by chance. novelty.csv gives the share in each well."
        )
    return Results({"novelty": wells.assign(share=wells["n_novel"] / wells["n_snippets"])}, [note])


def _feature_notes(scaling: Scaling, appearance: tuple[str, ...]) -> list[str]:
    """What became of the user's own features. Some measured ones are constant by definition."""
    own = [name for name in scaling.features if name in appearance and name not in FEATURES]
    present = dict(zip(scaling.features, scaling.fences.present, strict=True))
    left_out = [name for name in own if name in scaling.left_out]
    filled = [name for name in own if present[name] < 1 and name not in left_out]
    notes = {
        "Left out of snippets, being constant or missing in most cells": left_out,
        "Where these features are missing, snippets hold their mean": filled,
    }
    return [f"{sentence}: {', '.join(names)}." for sentence, names in notes.items() if names]
