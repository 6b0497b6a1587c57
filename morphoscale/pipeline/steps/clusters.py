"""UPSIDE's clusters: fitted on a sample of codes, and then given to every cell."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.clusters.cluster_tables import describe_clusters
from morphoscale.analysis.clusters.code_tables import NONE, POSITION, Clusters
from morphoscale.arrays import Ints
from morphoscale.embed.sample import balanced_quotas
from morphoscale.embed.saved import to_arrays
from morphoscale.features.scale import FeatureScale
from morphoscale.keys import FIELD
from morphoscale.latent.cluster_settings import LouvainSettings
from morphoscale.latent.clusters import fit_clustering, merged_numbers
from morphoscale.latent.crops import CropScale
from morphoscale.latent.homogeneity import joint_code
from morphoscale.pipeline.step import Columns, Outputs, Step, StepInput
from morphoscale.results import Results
from morphoscale.store import models
from morphoscale.store.codes import count_candidates, draw_sample, read_codes
from morphoscale.store.crops import usable_rows
from morphoscale.store.field import FieldStore
from morphoscale.store.location import Location

_WINDOW_DIAMETERS = 3

_CODES = ("features", "links", "flags", "codes")


def fitted_clusters(given: StepInput) -> Clusters | None:
    """For a step that comes after "clustering" and reads `louvain.merge`."""
    return models.read_clusters(given.folder.root, _numbers(given)) if given["clustering"] else None


def _numbers(given: StepInput) -> Ints:
    return merged_numbers(given["clustering"], given.settings.louvain.merge)


def _sample(given: StepInput) -> Outputs:
    """Only this step reads images."""
    fields, light = list(map(given.field, given.cells().keys)), given["calibration.features"]
    counts = {
        field.key: n for field, n in zip(fields, given.map(count_candidates, fields), strict=True)
    }
    quotas = balanced_quotas(counts, given.settings.louvain.sample_size)
    light = FeatureScale(**light)
    scale = CropScale(window_px=max(_WINDOW_DIAMETERS * light.cell_diameter_px, 1), light=light)
    jobs = [(given.field(key), quota) for key, quota in quotas.items() if quota]
    if not (parts := list(given.map(draw_sample, jobs, scale, given.settings.seed))):
        return Outputs()
    cells = pd.concat([part.cells for part in parts])
    columns = {name: np.array(column.tolist()) for name, column in cells.items()}
    codes = {kind: np.vstack([getattr(p, kind) for p in parts]) for kind in ("mask", "texture")}
    (given.folder.root / models.CLUSTER_SAMPLE).write_arrays(columns | codes)
    return Outputs(value=len(cells), files=[models.CLUSTER_SAMPLE])


def _model(given: StepInput) -> Outputs:
    settings, omega = LouvainSettings(**vars(given.settings.louvain)), given["homogeneity.omega"]
    given.engine.wait_until_warm()
    n_communities = given.call(_fit, given.folder.root, settings, omega, given.settings.seed)
    return Outputs(value=n_communities, files=[models.CLUSTERING])


def _fit(root: Location, settings: LouvainSettings, omega: float, seed: int) -> int:
    sample = models.read_cluster_sample(root)
    codes = joint_code(sample.mask, sample.texture, omega)
    clustering = fit_clustering(codes, settings, seed)
    communities, positions = clustering.assign(codes)
    sampled = {"sampled.communities": communities, "sampled.positions": positions}
    (root / models.CLUSTERING).write_arrays(to_arrays(clustering) | sampled)
    return int(clustering.communities.max())


def _communities_task(given: StepInput, field: FieldStore) -> Callable[[], Columns]:
    return partial(_assign, field, given.digest_of("clustering"), given["homogeneity.omega"])


def _assign(field: FieldStore, digest: str, omega: float) -> Columns:
    cells, rows = field.read_group("features", []), usable_rows(field)
    communities = np.full(len(cells), NONE, np.int32)
    positions = np.full((len(cells), 2), np.nan, np.float32)
    codes = joint_code(*read_codes(field), omega)[rows]
    communities[rows], positions[rows] = models.read_clustering(field.root, digest).assign(codes)
    place = dict(zip(POSITION, positions.T, strict=True))
    return Columns(cells.assign(community=communities, **place))


def _number(field: FieldStore, numbers: Ints) -> Columns:
    """After a merge, the communities only need their new numbers."""
    cells = field.read_group("communities", ["community"])
    found = cells.pop("community").to_numpy()
    return Columns(cells.assign(cluster=np.where(found == NONE, NONE, numbers[found.clip(1) - 1])))


def _describe(given: StepInput) -> Results:
    frames, settings, fitted = given.table("frames"), given.settings, fitted_clusters(given)
    assert frames is not None
    assert fitted is not None
    last = frames["frame"].where(frames["status"] == "ok", 0).groupby([frames[c] for c in FIELD])
    return describe_clusters(
        given.cells(),
        given["design"],
        fitted,
        given["times"],
        last.max().to_dict(),
        types=settings.latent.types,
        seed=settings.seed,
        all_tracked=settings.track.links_all_cells,
    )


SAMPLE = Step(
    "cluster_sample",
    "encode",
    _sample,
    settings=("seed", "louvain.enabled", "louvain.sample_size"),
    after=(*_CODES, "included", "calibration.features"),
    when=lambda given: given.settings.louvain.enabled and given.has("codes"),
    files=(models.CLUSTER_SAMPLE,),
)
MODEL = Step(
    "clustering",
    "encode",
    _model,
    settings=("seed", "louvain.n_neighbors", "louvain.resolution"),
    after=("cluster_sample", "homogeneity.omega"),
    when=lambda given: given["cluster_sample"],
    files=(models.CLUSTERING,),
)
COMMUNITIES = Step(
    "communities",
    "encode",
    _communities_task,
    after=(*_CODES, "clustering", "homogeneity.omega"),
    per="field",
    when=lambda given: given.has("clustering"),
)
CLUSTERS = Step(
    "clusters",
    "encode",
    lambda given, field: partial(_number, field, _numbers(given)),
    settings=("louvain.merge",),
    after=("communities", "clustering"),
    per="field",
    when=lambda given: given.has("clustering"),
)
TABLES = Step(
    "cluster_tables",
    "analyze",
    _describe,
    settings=("seed", "louvain.merge", "latent.types", "track.links_all_cells"),
    after=(
        *("features", "links", "communities", "clusters", "included"),
        *("cluster_sample", "clustering", "frames_table", "design", "times"),
    ),
    topic="clusters",
    when=lambda given: given.has("clustering"),
)
