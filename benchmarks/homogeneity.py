"""UPSIDE's comparison: how well each kind of code keeps known cell types together.

Codes are learned, and Omega is chosen, without the held-out fields. At the default budget this
takes over an hour of one core, so give it processes or a GPU.
"""

import argparse
import json
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch

from benchmarks.homogeneity_data import Cells, red_cells, usiigaci
from benchmarks.homogeneity_methods import METHODS, Task
from morphoscale.arrays import Bools, Floats
from morphoscale.latent.homogeneity import OMEGAS, homogeneity, sweep_omega
from morphoscale.latent.names import KINDS
from morphoscale.latent.vae import vae_schedule

SEEDS = (0, 1, 2)
MARGIN = ("VAE", "PCA")


def score(cells: Cells, method: str, seed: int, steps: int | None) -> tuple[float, float]:
    """Homogeneity of the held-out cells, and the Omega that the others chose."""
    torch.set_num_threads(1)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    training, schedule = ~cells["held_out"], vae_schedule("small", steps, seed)
    tasks = (Task(kind, cells[kind], training, schedule, device) for kind in KINDS)
    mask, texture = (_of_unit_variance(METHODS[method](task), training) for task in tasks)
    sweep = sweep_omega(mask, texture, cells["types"], cells["fields"], cells["held_out"])
    return float(sweep.held_out[sweep.best]), float(OMEGAS[sweep.best])


def _of_unit_variance(codes: Floats, training: Bools) -> Floats:
    return np.asarray(codes / np.sqrt(codes[training].var(axis=0).sum()))


def score_features(cells: Cells) -> float:
    """The 91 classic features, standardised. They have no seed."""
    spread = cells["features"][~cells["held_out"]].std(axis=0)
    points = cells["features"][:, spread > 1e-5] / spread[spread > 1e-5]
    return homogeneity(points, cells["types"], cells["fields"], cells["held_out"])


def compare(
    sets: dict[str, Cells], methods: Sequence[str], steps: int | None, processes: int
) -> dict[str, Any]:
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        futures = {
            (name, method, seed): pool.submit(score, sets[name], method, seed, steps)
            for method, name, seed in product(methods, sets, SEEDS)
        }
    results: dict[str, Any] = {"steps": vae_schedule("small", steps).steps}
    for name, cells in sets.items():
        results[name] = {"classic features": {"mean": round(score_features(cells), 3)}}
        for method in methods:
            scores, omegas = zip(*(futures[name, method, s].result() for s in SEEDS), strict=True)
            results[name][method] = {
                "mean": round(float(np.mean(scores)), 3),
                "seeds": [round(each, 3) for each in scores],
                "omegas": omegas,
            }
        vae, pca = (results[name][method]["mean"] for method in MARGIN)
        results[name]["vae_above_pca"] = round(vae / pca - 1, 3)
    return results


def measure(
    steps: int | None = None, processes: int = 1, margin_only: bool = False
) -> dict[str, Any]:
    sets = {"usiigaci": usiigaci(), "red_cells": red_cells()}
    return compare(sets, MARGIN if margin_only else list(METHODS), steps, processes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="for each network; by default the product's")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--margin-only", action="store_true", help="only the VAE and PCA")
    print(json.dumps(measure(**vars(parser.parse_args())), indent=1))
