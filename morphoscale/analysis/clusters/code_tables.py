"""Tables about the sample: the map, each cluster's look, and the features that set it apart."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.analysis.tidy import tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid
from morphoscale.latent.meaning import correlated_groups, correlations, leading_features, z_scores
from morphoscale.latent.names import KINDS

POSITION = ["code_umap_1", "code_umap_2"]
NONE = -1
"""The cluster of a cell that is dead or cut by the image's edge."""

_DESCRIPTORS = ["area_px", "eccentricity", "edge_strength"]


class ClusterSample(NamedTuple):
    """The cells that clusters are fitted on and described by."""

    cells: pd.DataFrame
    """The key, `row` in the field's cell table, area_px, eccentricity and edge_strength."""
    mask: Floats
    texture: Floats


class Clusters(NamedTuple):
    sample: ClusterSample
    communities: Ints
    """Of each cell of the sample."""
    positions: Floats
    """Of each cell of the sample, on the map of the codes."""
    numbers: Ints
    """The cluster of each Louvain community."""
    grid: Grid


def code_tables(
    fitted: Clusters, populations: Floats, types: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """`types` has each well's plate, well and type."""
    sample, communities, positions, numbers, _ = fitted
    clusters = numbers[communities - 1]
    cells = sample.cells.drop(columns="row").merge(types, how="left", on=["plate", "well"])
    cells = cells.assign(cluster=clusters, **dict(zip(POSITION, positions.T, strict=True)))
    parts = [_features(kind, getattr(sample, kind), clusters) for kind in KINDS]
    features, pairs = (pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True))
    return {
        "clusters": _clusters(cells, numbers, populations),
        "cluster_cells": cells,
        "cluster_features": features,
        "code_correlations": pairs,
    }


def _clusters(cells: pd.DataFrame, numbers: Ints, populations: Floats) -> pd.DataFrame:
    table = cells.groupby("cluster", as_index=False)[[*_DESCRIPTORS, *POSITION]].median()
    merged = [", ".join(map(str, np.flatnonzero(numbers == n) + 1)) for n in table["cluster"]]
    counts = {"n_cells": populations.astype(int), "share": populations / populations.sum()}
    return table[["cluster"]].assign(communities=merged, **counts).merge(table)


def _features(kind: str, codes: Floats, clusters: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
    columns = leading_features(codes)
    leading, names = codes[:, columns], np.array([f"{kind}_code_{i}" for i in columns], str)
    features = tidy(
        {"cluster": np.unique(clusters), "feature": names},
        kind=kind,
        group=correlated_groups(leading) if kind == "texture" else 0,
        z=z_scores(leading, clusters),
    )
    pairs = tidy({"feature_a": names, "feature_b": names}, kind=kind, r=correlations(leading))
    return features, pairs
