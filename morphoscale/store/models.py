"""The fitted models in a run folder, and the one copy of each that a process holds.

Readers take the digest of the step that left the file, so that a refitted model is read anew.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

import pandas as pd
from pydantic import BaseModel, ValidationError

from morphoscale.analysis.clusters.code_tables import Clusters, ClusterSample
from morphoscale.analysis.clusters.field_sums import MAP_BINS
from morphoscale.analysis.embedding import SnippetModel
from morphoscale.analysis.states.state_model import StateModel
from morphoscale.arrays import Ints
from morphoscale.dynamics.density import Grid
from morphoscale.embed.atlas import Atlas
from morphoscale.embed.saved import FORMAT_VERSION, from_arrays
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.space import SnippetSpace
from morphoscale.errors import InputError
from morphoscale.latent.clusters import Clustering
from morphoscale.segment.foreground import PixelForest
from morphoscale.store.location import Location

if TYPE_CHECKING:
    from morphoscale.latent.dead import DeadClassifier
    from morphoscale.latent.model import CodeModel

SPACE, ATLAS, CARD = "model/space.npz", "model/atlas.npz", "model/embedding.json"
FOREST, SEGMENTER = "model/foreground.npz", "model/segmenter.safetensors"
STATES = "model/states.json"
CODE_MODEL, DEAD_MODEL = "model/latent.safetensors", "model/dead.safetensors"
CLUSTERING, CLUSTER_SAMPLE = "model/clusters.npz", "records/cluster_sample.npz"


class ModelCard(BaseModel):
    """embedding.json: what the space and the atlas beside it were fitted on."""

    format_version: int = FORMAT_VERSION
    length: int
    features: tuple[str, ...]
    backend: str
    fitted_snippets: int
    microstates: int


def read_space(root: Location) -> SnippetSpace:
    return from_arrays(SnippetSpace, (root / SPACE).read_arrays())


@lru_cache(maxsize=1)
def read_snippet_model(root: Location, _digest: str) -> SnippetModel:
    return SnippetModel(read_space(root), from_arrays(Atlas, (root / ATLAS).read_arrays()))


def read_state_model(root: Location) -> StateModel:
    with (root / STATES).vouched(ValidationError):
        return StateModel.model_validate((root / STATES).read_json())


@lru_cache(maxsize=1)
def read_states(root: Location, _digest: str) -> tuple[StateModel, Scaling]:
    """With the scaling by which it reads cells."""
    return read_state_model(root), read_space(root).scaling


@lru_cache(maxsize=1)
def read_forest(root: Location, _digest: str) -> PixelForest:
    return PixelForest.from_bytes((root / FOREST).read_arrays()["forest"].tobytes())


@lru_cache(maxsize=1)
def read_code_model(root: Location, _digest: str, device: str = "cpu") -> "CodeModel":
    from morphoscale.latent.model import CodeModel

    with (root / CODE_MODEL).vouched(InputError):
        return CodeModel.from_bytes((root / CODE_MODEL).read_bytes()).to(device)


@lru_cache(maxsize=1)
def read_dead_model(root: Location, _digest: str, device: str) -> "DeadClassifier":
    from morphoscale.latent.dead import DeadClassifier

    file = root / DEAD_MODEL
    with file.vouched(InputError):
        return DeadClassifier.from_bytes(file.read_bytes(), file.url).to(device)


@lru_cache(maxsize=1)
def read_clustering(root: Location, _digest: str) -> Clustering:
    return from_arrays(Clustering, (root / CLUSTERING).read_arrays())


def read_cluster_sample(root: Location) -> ClusterSample:
    arrays = (root / CLUSTER_SAMPLE).read_arrays()
    mask, texture = arrays.pop("mask"), arrays.pop("texture")
    return ClusterSample(pd.DataFrame(arrays), mask, texture)


def read_clusters(root: Location, numbers: Ints) -> Clusters:
    arrays = (root / CLUSTERING).read_arrays()
    return Clusters(
        read_cluster_sample(root),
        arrays["sampled.communities"],
        arrays["sampled.positions"],
        numbers,
        Grid.around(from_arrays(Clustering, arrays).atlas.positions, MAP_BINS),
    )
