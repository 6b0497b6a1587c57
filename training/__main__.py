"""Train the shipped weights, on a GPU if there is one. docs/training.md has the commands."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from morphoscale.arrays import Floats
from morphoscale.segment.examples import cell_tiles, draw_shares
from morphoscale.segment.fit import Schedule, fit
from morphoscale.segment.model_file import CELL_OUTPUTS, Model, load_model, model_bytes
from morphoscale.segment.unet import UNet
from training import datasets
from training.crowding import crowded
from training.datasets import Field
from training.layouts import SHAPE, add_round_cells, sheet
from training.rendering import render

WORKING_PX = 30.0
CHECKPOINT_EVERY = 4000
SHARES = {
    "usiigaci": 0.42,
    "bright": 0.12,
    "crowded": 0.11,
    "incucyte": 0.17,
    "cellphe": 0.05,
    "rendered": 0.25,
}
"""How often each source is drawn, relative to the others."""

Source = tuple[Callable[..., Floats], Sequence[object]]
Maker = Callable[[Field, np.random.Generator], Iterator[Field]]


def real_tiles(read: Callable[..., Field], data: Path, name: object) -> Floats:
    field = read(data, name)
    return cell_tiles(field.image, field.labels, field.known, field.diameter_px)


def made_tiles(make: Maker, data: Path, count: int, seed: int, name: str) -> Floats:
    """`count` tiles that `make` derives from one Usiigaci field."""
    rng = np.random.default_rng([seed, *name.encode()])
    fields = islice(make(datasets.usiigaci(data, name), rng), count)
    return np.concatenate([cell_tiles(f.image, f.labels, f.known, WORKING_PX) for f in fields])


def rendered(field: Field, rng: np.random.Generator) -> Iterator[Field]:
    crowds = crowded(field, rng)
    while True:
        yield _rendered_tile(crowds, rng)


def _rendered_tile(crowds: Iterator[Field], rng: np.random.Generator) -> Field:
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
        "crowded": (partial(made_tiles, crowded, data, count, seed), names),
        "bright": (partial(made_tiles, partial(crowded, bright=True), data, count, seed), names),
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
    parser.add_argument("--without", nargs="*", default=[], choices=[*SHARES, "validation"])
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--variety", type=float, default=1.0)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--batch", type=int, default=12)
    parser.add_argument("--view-px", type=int, default=160)
    parser.add_argument("--bfloat16", action="store_true", help="if the hardware has it")
    parser.add_argument("--made-tiles", type=int, default=8, help="crowded tiles per field")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tiles, shares = training_set(options)
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    network = load_model(options.start).network if options.start else UNet(CELL_OUTPUTS)
    schedule = Schedule(
        steps=options.steps,
        batch=options.batch,
        view_px=options.view_px,
        learning_rate=options.learning_rate,
        variety=options.variety,
        bfloat16=options.bfloat16,
        seed=options.seed,
    )
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with Progress() as progress:
        task = progress.add_task(f"Training on {len(tiles)} tiles", total=schedule.steps)

        def on_step() -> None:
            progress.advance(task)
            if (done := int(progress.tasks[task].completed)) % CHECKPOINT_EVERY == 0:
                Path(f"{options.out}.{done}").write_bytes(model_bytes(Model(network)))

        fit(network, tiles, shares, schedule, device, on_step)
    options.out.write_bytes(model_bytes(Model(network)))


if __name__ == "__main__":
    main()
