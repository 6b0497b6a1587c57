"""Train the shipped weights from nothing. Minutes on a GPU; the same command works on a CPU."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from morphoscale.arrays import Floats
from morphoscale.segment.examples import cell_tiles, draw_shares
from morphoscale.segment.fit import Schedule, fit
from morphoscale.segment.model_file import CELL_OUTPUTS, Model, model_bytes
from morphoscale.segment.unet import UNet
from training import datasets
from training.crowding import crowded
from training.datasets import Field
from training.layouts import SHAPE, add_round_cells, sheet
from training.rendering import render

WORKING_PX = 30.0
SHARES = {"usiigaci": 0.42, "crowded": 0.11, "incucyte": 0.17, "cellphe": 0.05, "rendered": 0.25}
"""How often each source is drawn."""

Source = tuple[Callable[..., Floats], Sequence[object]]
Maker = Callable[[Iterator[Field], np.random.Generator], Field]


def real_tiles(read: Callable[..., Field], data: Path, name: object) -> Floats:
    field = read(data, name)
    return cell_tiles(field.image, field.labels, field.known, field.diameter_px)


def made_tiles(make: Maker, data: Path, count: int, seed: int, name: str) -> Floats:
    """`count` tiles that `make` derives from one Usiigaci field."""
    rng = np.random.default_rng([seed, *name.encode()])
    crowds = crowded(datasets.usiigaci(data, name), rng)
    fields = (make(crowds, rng) for _ in range(count))
    return np.concatenate([cell_tiles(f.image, f.labels, f.known, WORKING_PX) for f in fields])


def pasted(crowds: Iterator[Field], rng: np.random.Generator) -> Field:
    return next(crowds)


def rendered(crowds: Iterator[Field], rng: np.random.Generator) -> Field:
    layout = rng.choice(["real", "sheet", "suspension", "empty"], p=[0.42, 0.4, 0.1, 0.08])
    spread = np.zeros(SHAPE, np.uint32)
    if layout == "real":
        spread = next(crowds).labels
    elif layout == "sheet":
        spread = sheet(rng)
    if layout == "suspension":
        labels = add_round_cells(spread, int(10 ** rng.uniform(0.7, 2.4)), rng.uniform(9, 16), rng)
    else:
        labels = add_round_cells(spread, rng.poisson(8 * spread.any()), rng.uniform(6, 11), rng)
    return Field(render(labels, int(spread.max()) + 1, rng), labels, np.ones(SHAPE, bool))


def sources(options: argparse.Namespace) -> dict[str, Source]:
    data, names = options.data, datasets.usiigaci_names(options.data, "train")
    if "validation" in options.without:
        names = [name for name in names if name not in datasets.VALIDATION_FIELDS]
    count, seed = options.made_tiles, options.seed
    every: dict[str, Source] = {
        "usiigaci": (partial(real_tiles, datasets.usiigaci, data), names),
        "crowded": (partial(made_tiles, pasted, data, count, seed), names),
        "incucyte": (partial(real_tiles, datasets.incucyte, data), datasets.INCUCYTE_FRAMES),
        "cellphe": (partial(real_tiles, datasets.cellphe, data), datasets.CELLPHE_FRAMES),
        "rendered": (partial(made_tiles, rendered, data, 3 * count, seed + 1), names),
    }
    return {name: source for name, source in every.items() if name not in options.without}


def training_set(options: argparse.Namespace) -> tuple[Floats, Floats]:
    """All tiles, and the share of the draws that each gets."""
    with ProcessPoolExecutor(initializer=torch.set_num_threads, initargs=(1,)) as pool:
        jobs = {name: pool.map(*source) for name, source in sources(options).items()}
        tiles = {name: np.concatenate(list(job)) for name, job in jobs.items()}
    shares = [
        # The empty tiles among the rendered ones are there on purpose.
        SHARES[name] * (np.ones(len(some)) / len(some) if name == "rendered" else draw_shares(some))
        for name, some in tiles.items()
    ]
    return np.concatenate(list(tiles.values())), np.concatenate(shares)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="holds usiigaci/, incucyte/ and cellphe/")
    parser.add_argument("out", type=Path, help="the .safetensors file to write")
    parser.add_argument("--without", nargs="*", default=[], choices=["incucyte", "validation"])
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--view-px", type=int, default=256)
    parser.add_argument("--bfloat16", action="store_true", help="if the hardware has it")
    parser.add_argument("--made-tiles", type=int, default=20, help="crowded tiles per field")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tiles, shares = training_set(options)
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    network = UNet(CELL_OUTPUTS)
    schedule = Schedule(
        steps=options.steps,
        batch=options.batch,
        view_px=options.view_px,
        learning_rate=3e-3,
        any_microscope=True,
        bfloat16=options.bfloat16,
        seed=options.seed,
    )
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with Progress() as progress:
        task = progress.add_task(f"Training on {len(tiles)} tiles", total=schedule.steps)
        fit(network, tiles, shares, schedule, device, partial(progress.advance, task))
    options.out.write_bytes(model_bytes(Model(network)))


if __name__ == "__main__":
    main()
