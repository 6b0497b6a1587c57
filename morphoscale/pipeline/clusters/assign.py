"""The `clusters` group: every cell's cluster, and its place on the map of the codes."""

from functools import lru_cache

import numpy as np

from morphoscale.arrays import Ints
from morphoscale.embed.saved import from_arrays, to_arrays
from morphoscale.embed.umap_import import import_umap
from morphoscale.latent.cluster_settings import LouvainSettings
from morphoscale.latent.clusters import Clustering, fit_clustering, merged_numbers
from morphoscale.latent.homogeneity import joint_code
from morphoscale.pipeline.clusters.sample import draw_sample, read_sample, sample_digest
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.codes import codes_digest, has_codes, read_codes
from morphoscale.pipeline.encode.cutting import usable_rows
from morphoscale.pipeline.encode.omega import chosen_omega
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

GROUP = "clusters"
POSITION = ["code_umap_1", "code_umap_2"]
NONE = -1
"""The cluster of a cell that is dead or cut by the image's edge."""

_MODEL, _SAMPLED = "clusters.npz", "sampled"


def assign_clusters(context: Context) -> None:
    """Bring the model and every field's clusters up to date, or remove them if they are off."""
    folder, settings = context.folder, context.settings.louvain
    if not (settings.enabled and has_codes(context) and _fit(context)):
        (folder.model / _MODEL).remove()
        (folder.root / "tables" / GROUP).remove()
        return
    numbers, model = cluster_numbers(context), (folder.model / _MODEL).arrays_digest()
    jobs = [
        (folder.field(k), digest(model, codes_digest(context, k))) for k in context.cell_digests
    ]
    stale = [job for job in jobs if not job[0].group_is_current(GROUP, digest(job[1], numbers))]
    list(context.engine.map("encode", _assign, stale, chosen_omega(context), numbers))


def clusters_digest(context: Context) -> str | None:
    """Changes when the cluster of any cell in the analysis may. None if the run has no clusters."""
    model = (context.folder.model / _MODEL).arrays_digest()
    return model and digest(model, context.settings.louvain.merge)


def cluster_numbers(context: Context) -> Ints:
    """The cluster of each Louvain community."""
    found = int(read_clustering(context.folder).communities.max())
    return merged_numbers(found, context.settings.louvain.merge)


def read_clustering(folder: RunFolder) -> Clustering:
    file = folder.model / _MODEL
    return _clustering(file, file.arrays_digest())


def sampled_places(folder: RunFolder) -> tuple[Ints, Ints]:
    """The communities of the sample's cells, and their positions."""
    arrays = (folder.model / _MODEL).read_arrays()
    return arrays[f"{_SAMPLED}.communities"], arrays[f"{_SAMPLED}.positions"]


@lru_cache(maxsize=1)
def _clustering(file: Location, _digest: str | None) -> Clustering:
    return from_arrays(Clustering, file.read_arrays())


def _fit(context: Context) -> bool:
    """False if there is no cell to fit on."""
    settings, omega = context.settings.louvain, chosen_omega(context)
    wanted = digest(sample_digest(context), omega, settings.n_neighbors, settings.resolution)
    if not draw_sample(context):
        return False
    if (context.folder.model / _MODEL).arrays_digest() != wanted:
        job = context.folder, settings, omega, context.settings.seed, wanted
        context.engine.wait_until_warm()
        context.engine.call("encode", _fit_model, *job)
    return True


def _fit_model(
    folder: RunFolder, settings: LouvainSettings, omega: float, seed: int, wanted: str
) -> None:
    import_umap()
    sample = read_sample(folder)
    codes = joint_code(sample.mask, sample.texture, omega)
    clustering = fit_clustering(codes, settings, seed)
    communities, positions = clustering.assign(codes)
    sampled = {f"{_SAMPLED}.communities": communities, f"{_SAMPLED}.positions": positions}
    (folder.model / _MODEL).write_arrays(to_arrays(clustering) | sampled, wanted)


def _assign(job: tuple[FieldStore, str], omega: float, numbers: Ints) -> None:
    """After a merge, the stored communities only need their new numbers."""
    field, placed = job
    if field.group_record(GROUP).get("placed") == placed:
        cells = field.read_group(GROUP)
    else:
        cells, rows = field.read_group("links", []), usable_rows(field)
        communities = np.full(len(cells), NONE, np.int32)
        positions = np.full((len(cells), 2), np.nan, np.float32)
        codes = joint_code(*read_codes(field), omega)[rows]
        communities[rows], positions[rows] = read_clustering(RunFolder(field.root)).assign(codes)
        cells = cells.assign(community=communities, **dict(zip(POSITION, positions.T, strict=True)))
    found = cells["community"].to_numpy()
    cells["cluster"] = np.where(found == NONE, NONE, numbers[found.clip(min=1) - 1])
    field.write_group(GROUP, cells, digest(placed, numbers), placed=placed)
