"""How often simulated tracks are said to have dynamics, with and without any."""

import json

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.memory import memory_sums, score_memory
from morphoscale.track.links import history_lengths, previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.names import MOTION

WITHOUT_DYNAMICS = ("constant", "fixed_position", "trend")
FEATURES = ["size", "shape"]
SWITCHING = np.array([[0.975, 0.02, 0.005], [0.01, 0.97, 0.02], [0.02, 0.01, 0.97]])
LOOKS = np.array([[0.0, 0.0], [4.0, 0.0], [2.0, 3.5]])
SEEDS = 200


def markov_chain(matrix: Floats, frames: int, cells: int, rng: np.random.Generator) -> Ints:
    """(frames, cells) states."""
    states = [rng.integers(len(matrix), size=cells)]
    for _ in range(frames - 1):
        thresholds = matrix.cumsum(axis=1)[states[-1], :-1]
        states.append((rng.random((cells, 1)) > thresholds).sum(axis=1))
    return np.array(states)


def tracks(kind: str, rng: np.random.Generator, cells: int = 40, frames: int = 40) -> pd.DataFrame:
    """One well as a table of tracks, sorted by frame. Half of them start late and end early."""
    hidden = markov_chain(SWITCHING, frames, cells, rng)
    time = np.linspace(0, 1, frames)[:, None, None]
    noise = rng.normal(size=(frames, cells, 2))
    features = {
        "constant": rng.normal(0, 10, (cells, 2)) + noise,
        "fixed_position": 0 * noise,
        # Noise grows along with the signal, as it does in a cell's area.
        "trend": 5 * np.exp(2 * time + 0.1 * noise),
        "switching": LOOKS[hidden] + 0.5 * noise,
    }[kind]
    jitter = rng.normal(size=noise.shape) * rng.lognormal(0, 0.5, (cells, 1))
    positions = rng.uniform(0, 500, (cells, 2)) + jitter
    frame, track = np.indices((frames, cells))
    first, last = np.sort(rng.integers(frames, size=(2, cells)), axis=0)
    seen = (track % 2 == 0) | ((frame >= first) & (frame <= last))
    columns = {"frame": frame[seen], "track": track[seen] + 1, "hidden": hidden[seen]}
    values = np.concatenate([positions, features], axis=2)[seen]
    return pd.DataFrame(columns | dict(zip(["y", "x", *FEATURES], values.T, strict=True)))


def well_sums(table: pd.DataFrame) -> Floats:
    frame, label = table["frame"].to_numpy(), table["track"].to_numpy()
    continues = table["track"].duplicated().to_numpy()
    parents = {
        "parent_frame": np.where(continues, frame - 1, -1),
        "parent_label": label * continues,
    }
    previous = previous_rows({"frame": frame, "label": label, **parents})
    motion = motion_features(table[["y", "x"]].to_numpy(), previous, frame)
    values = np.column_stack([table[FEATURES], *(motion[name] for name in MOTION)])
    frames_read = max(MOTION.values())
    usable = history_lengths(previous) > frames_read
    return memory_sums(values, previous, frame, usable, np.array([frames_read + 1]), frames_read)


def beats_null(wells: list[Floats]) -> bool:
    return bool(score_memory(np.stack(wells), np.random.default_rng(0)).beats_null[0])


def measure() -> dict[str, dict[str, int]]:
    results = {}
    for kind in (*WITHOUT_DYNAMICS, "switching"):
        rngs = map(np.random.default_rng, range(SEEDS))
        screens = [[well_sums(tracks(kind, rng)) for _ in range(4)] for rng in rngs]
        results[kind] = {
            "seeds": SEEDS,
            "dynamics_in_one_well": sum(beats_null(wells[:1]) for wells in screens),
            "dynamics_in_four_wells": sum(map(beats_null, screens)),
        }
    return results


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
