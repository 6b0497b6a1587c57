"""Train the shipped weights, on a GPU if there is one. docs/training.md has the command."""

import argparse
from functools import partial
from pathlib import Path

import torch
from rich.progress import Progress

from morphoscale.segment.fit import Schedule, fit
from morphoscale.segment.model_file import Model, load_model, model_bytes
from training.mixture import training_set

SCHEDULE = Schedule(
    steps=4700,
    batch=6,
    learning_rate=5e-4,
    variety=0.3,
    least_gain=0.35,
    bfloat16=True,
    seed=5,
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="holds the public sets")
    parser.add_argument("start", type=Path, help="the weights to go on from")
    parser.add_argument("work", type=Path, help="takes the tiles and the weights")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    tiles, shares = training_set(options.data, options.work, options.start)
    network = load_model(options.start).network
    with Progress() as progress:
        task = progress.add_task("Training", total=SCHEDULE.steps)
        fit(network, tiles, shares, SCHEDULE, device, partial(progress.advance, task))
    final = options.work / "builtin.safetensors"
    final.write_bytes(model_bytes(Model(network)))
    print(f"The weights are in {final}")


if __name__ == "__main__":
    main()
