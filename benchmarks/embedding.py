"""Fitting on a sample and placing the rest, beside umap-learn on all snippets. Simulated cells.

    python -m benchmarks.embedding [SNIPPETS]

At the default 500,000 snippets, the baseline alone takes several minutes.
"""

import json
import sys
import time
import warnings

import numpy as np
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits
from umap.umap_ import UMAP

from benchmarks.embedding_cells import LAGS, as_cells, measured_tables
from morphoscale.arrays import Floats
from morphoscale.embed.atlas import PLACING_NEIGHBOURS, Sample, fit_atlas, sample_snippets
from morphoscale.embed.backends import MIN_DIST, CpuBackend
from morphoscale.embed.census import take_census
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.snippets import in_memory
from morphoscale.embed.space import fit_space
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec

SNIPPETS_PER_WELL = 6200
"""About what a default simulated field gives."""
SCORED = 5000


def measure(snippets: int = 500_000) -> dict[str, float]:
    settings, backend = EmbedSettings(), CpuBackend()
    tables = measured_tables(ScreenSpec(), lay_out(-(-snippets // SNIPPETS_PER_WELL)))
    each = in_memory(as_cells(key, table) for key, table in tables.items())
    census = take_census(each, settings.length)
    space = fit_space(each, census, LAGS, settings, seed=0)
    vectors = np.concatenate(list(each(lambda c: space.vectors(c, c.ends(settings.length)))))
    sample = sample_snippets(each, census, space, backend.sample_size, seed=0)
    scored = np.random.default_rng(0).choice(len(vectors), SCORED, replace=False)

    with threadpool_limits(1):
        few = vectors[scored]  # enough for umap-learn to compile its search for large data
        fit_atlas(Sample(few, scored), settings, backend).place(few)
        _umap_learn(few, settings)
        start = time.process_time()
        atlas = fit_atlas(sample, settings, backend)
        fitted = time.process_time()
        ours = atlas.place(vectors).positions
        placed = time.process_time()
        theirs = _umap_learn(vectors, settings)
        baseline_seconds = time.process_time() - placed

    found, _ = atlas.index.search(few, PLACING_NEIGHBOURS)
    exact = NearestNeighbors(algorithm="brute").fit(np.unique(sample.vectors, axis=0))
    true = exact.kneighbors(few, PLACING_NEIGHBOURS, return_distance=False)
    return {
        "snippets": len(vectors),
        "fit_seconds": fitted - start,
        "microseconds_per_placement": 1e6 * (placed - fitted) / len(vectors),
        "recall": float(np.mean(np.any(found[:, :, None] == true[:, None], axis=2))),
        "baseline_seconds": baseline_seconds,
        "speedup": baseline_seconds / (placed - start),
        "trustworthiness": trustworthiness(few, ours[scored], n_neighbors=15),
        "baseline_trustworthiness": trustworthiness(few, theirs[scored], n_neighbors=15),
    }


def _umap_learn(vectors: Floats, settings: EmbedSettings) -> Floats:
    model = UMAP(
        settings.n_neighbors, min_dist=MIN_DIST, compatibility_layout=True, random_state=0, n_jobs=1
    )
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(model.fit_transform(vectors))


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
