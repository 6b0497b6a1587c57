"""CPU time of the hidden Markov model: its likelihood beside hmmlearn's, and labelling cells."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from hmmlearn.hmm import GaussianHMM

from benchmarks.nulls import FEATURES, SWITCHING
from benchmarks.state_screens import flat_embedding, screen
from morphoscale import find_states
from morphoscale.dynamics.hmm.chain import Chain
from morphoscale.dynamics.hmm.emissions import squared_distances, whitening
from morphoscale.track.names import MOTION

TRACKS, FRAMES, DIMENSIONS, N_FEATURES = 2000, 97, 10, 86


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of several runs, so that compiling is left out."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def likelihood() -> dict[str, float]:
    """Of a plain chain with normal emissions and full covariances."""
    rng, n = np.random.default_rng(0), TRACKS * FRAMES
    looks, means = rng.normal(size=(DIMENSIONS, n)), rng.normal(size=(3, DIMENSIONS))
    scatters = np.stack([np.cov(rng.normal(size=(DIMENSIONS, 50))) for _ in means])
    chain, gap = Chain(np.full(3, 1 / 3), SWITCHING), np.ones(n, np.int64)
    parent, rows = np.where(np.arange(n) % FRAMES, np.arange(n) - 1, -1), looks.T.copy()

    def ours() -> float:
        squares = squared_distances(looks, means, whitening(scatters))
        widths = np.linalg.slogdet(2 * np.pi * scatters)[1][:, None]
        return chain.log_likelihood(np.exp(-(squares + widths) / 2), parent, gap)

    found = {}
    for way in ("log", "scaling"):
        peer = GaussianHMM(3, "full", implementation=way)
        peer.startprob_, peer.transmat_ = chain.start, chain.transitions
        peer.means_, peer.covars_ = means, scatters

        def theirs(peer: GaussianHMM = peer) -> float:
            return float(peer.score(rows, [FRAMES] * TRACKS))

        found[f"times_faster_than_{way}"] = seconds(theirs) / seconds(ours)
    return found | {"relative_difference": abs(ours() / theirs() - 1)}


def labelling(n_cells: int) -> dict[str, float]:
    """Fields of 500 cells in 97 frames, from their tables in memory."""
    rng, names = np.random.default_rng(0), [f"feature_{number}" for number in range(N_FEATURES)]
    field = screen("switching", cells=500, frames=FRAMES).query("well == 'A01'")
    values = field[FEATURES].to_numpy() @ rng.normal(size=(2, N_FEATURES))
    values += rng.normal(size=values.shape)
    field = field.join(pd.DataFrame(values.astype(np.float32), columns=names))
    some = field.query("label <= 40")
    states = find_states(some, flat_embedding(some, names), count=3)
    model, scaling = states.model, states.embedding.space.scaling
    assert model is not None
    field = field.assign(**dict.fromkeys(MOTION, np.float32(0)))
    n_fields = -(-n_cells // len(field))
    spent = seconds(lambda: [len(model.label(field, scaling)) for _ in range(n_fields)], 1)
    return {"cells": n_fields * len(field), "seconds": spent}


def measure(n_cells: int = 10_000_000) -> dict[str, Any]:
    return {"likelihood": likelihood(), "labelling": labelling(n_cells)}


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
