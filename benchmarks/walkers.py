"""Cell tables with a known truth, made without the product's simulator."""

import numpy as np
import pandas as pd


def walk_steps(rng, n, frames, persistence, kind="gaussian"):
    """(frames - 1, n) steps as complex numbers, of mean length about 1."""
    decay = np.exp(-1 / persistence) if persistence else 0.0
    if kind == "steady":
        turns = rng.normal(0, np.sqrt(2 / persistence), (frames - 1, n))
        return np.exp(1j * (rng.uniform(0, 2 * np.pi, n) + turns.cumsum(axis=0)))
    steps = rng.normal(0, np.sqrt(2 / np.pi), (frames - 1, n, 2)) @ [1, 1j]
    for t in range(1, frames - 1):
        steps[t] = decay * steps[t - 1] + np.sqrt(1 - decay**2) * steps[t]
    pace = {"gaussian": 1, "varied": rng.lognormal(-0.125, 0.5, n), "resting": np.arange(n) % 2 * 2}
    return steps * pace[kind]


def walks(rng, n=100, frames=100, persistence=4, noise=0.0, kind="gaussian", speed=1, flow=0):
    """A table of cells that move `speed` px a frame. `noise` is the SD of x, and of y."""
    steps = speed * walk_steps(rng, n, frames, persistence, kind) + flow
    places = rng.uniform(0, 1000, (n, 2)) @ [1, 1j] + np.vstack([np.zeros(n), steps]).cumsum(0)
    places = (places + rng.normal(0, noise, (frames, n, 2)) @ [1, 1j]).ravel()
    frame, label = np.repeat(np.arange(frames), n), np.tile(np.arange(1, n + 1), frames)
    links = {"parent_frame": frame - 1, "parent_label": label * (frame > 0)}
    return pd.DataFrame(
        {"frame": frame, "label": label, **links, "y": places.imag, "x": places.real}
    )


def colony(rng, n=60, frames=80, cycle=40, spread=0.25, death=0.0, loss=0.0):
    """Cells with gamma-distributed cycles. A dead one stays in view, flagged."""

    def cycles(count):
        return rng.gamma(spread**-2, cycle * spread**2, count)

    label, due = np.arange(1, n + 1), cycles(n) * rng.random(n)
    parent, dead, place = np.zeros(n, int), np.zeros(n, bool), rng.uniform(0, 1000, (n, 2))
    rows = []
    for frame in range(frames):
        rows.append(np.column_stack([np.full(len(label), frame), label, parent, dead, place]))
        dead = dead | (rng.random(len(label)) < death)
        divides = (due <= frame + 1) & ~dead
        copies = (1 + divides) * (rng.random(len(label)) >= loss)
        parent, due, dead, divides = (np.repeat(v, copies) for v in (label, due, dead, divides))
        label, due = np.arange(1, len(parent) + 1), due + divides * cycles(len(parent))
        place = np.repeat(place, copies, axis=0) + rng.normal(0, 1, (len(label), 2))
    types = {"frame": int, "label": int, "parent_label": int, "dead": bool, "y": float, "x": float}
    table = pd.DataFrame(np.concatenate(rows), columns=list(types)).astype(types)
    return table.assign(parent_frame=table["frame"] - 1)
