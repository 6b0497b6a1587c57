"""Over generated names and layouts, every outcome is the truth or a refusal."""

from collections import Counter

import numpy as np

from morphoscale.errors import InputError
from morphoscale.sources.experiment import read_experiment
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.settings import TableSettings
from tests.sources.making import culture, labels_of, movies_of, write

N_FRAMES = 4
MADE = [culture(place, N_FRAMES) for place in range(3)]
PLACES = [
    ["pos1", "pos2", "pos10"],
    ["xy01", "xy02", "xy03"],
    ["s1", "s2", "s3"],
    ["1", "2", "3"],
    ["B2", "B3", "C2"],
    ["D4", "D5", "D6"],
    ["PC3", "DU145", "PC9"],
    ["ctrl", "ctrl_2", "drug"],
    ["wt 1", "wt 2", "ko 1"],
    ["Contrôle", "10µM", "0.5µM"],
]
TIMES = ["{t}", "t{t:03}", "T{t}", "{n:04}", "f{t}", "{ten}", "20240309_1{t}0{k}", "frame-{t}"]
LAYOUTS = ["{p}_{t}", "{t}_{p}", "{p}/{t}", "{t}/{p}", "exp7 {p}-{t}", "{p}/img_{t}_10x", "{p}"]
MASKS = [
    "in/{}_masks",
    "in/{}_cp_masks",
    "in/cellpose/{}",
    "masks/{}",
    "masks/{}_labels",
    "in/{}-L",
]


def lay_out(root, rng):
    """Write some movies and their masks. Gives the number of movies, and the masks' folder."""
    places, time, layout, masks = (o[rng.integers(len(o))] for o in (PLACES, TIMES, LAYOUTS, MASKS))
    count, first = rng.integers(1, 4), rng.integers(2)
    for k, (movie, labels) in enumerate(MADE[:count]):
        for t in [slice(None)] if layout == "{p}" else range(N_FRAMES):
            number = first + (t if isinstance(t, int) else 0)
            when = time.format(t=number, n=number * count + k, ten=10 * number, k=k)
            name = layout.format(p=places[k], t=when)
            write(root / f"in/{name}.tif", movie[t])
            write(root / f"{masks.format(name)}.tif", labels[t])
    return count, root / masks.partition("/")[0]


def test_movies_and_masks_are_read_right_or_refused(tmp_path):
    outcomes = Counter()
    for seed in range(80):
        root = tmp_path / str(seed)
        count, masks = lay_out(root, np.random.default_rng(seed))
        try:
            found = read_experiment(
                f"{root}/in", str(masks), None, InputSettings(), TableSettings()
            )
        except InputError:
            outcomes["refused"] += 1
            continue
        read = {
            (movie.tobytes(), labels_of(found.masks[key]).astype("uint16").tobytes())
            for key, movie in zip(found.source.movies, movies_of(found.source), strict=True)
        }
        assert read == {(m.tobytes(), labels.tobytes()) for m, labels in MADE[:count]}, seed
        assert [len(times) for times in found.source.times_h.values()] == [N_FRAMES], seed
        outcomes["right"] += 1
    assert outcomes["right"] > 3 * outcomes["refused"]
