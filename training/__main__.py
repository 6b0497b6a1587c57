"""Train the shipped weights, on a GPU if there is one. docs/training.md has the command."""

import argparse
from functools import partial
from pathlib import Path

import torch
from rich.progress import Progress

from morphoscale.segment.fit import Schedule, fit
from morphoscale.segment.model_file import Model, load_model, model_bytes
from training.mixture import training_set

_round = partial(Schedule, batch=12, variety=0.5, bfloat16=True)
ROUNDS = (
    _round(steps=6000, learning_rate=2e-3, seed=1),
    _round(steps=5000, learning_rate=1.2e-3, least_gain=0.25, seed=2),
    _round(steps=8000, learning_rate=1.1e-3, least_gain=0.25, seed=3),
    _round(steps=11000, learning_rate=9e-4, least_gain=0.35, variety=0.3, seed=4),
)
AVERAGED_ROUNDS = (3, 4)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="holds the public sets")
    parser.add_argument("start", type=Path, help="the weights to go on from")
    parser.add_argument("work", type=Path, help="keeps tiles and rounds, to go on after a stop")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    weights = options.start
    for number, schedule in enumerate(ROUNDS, start=1):
        if not (result := options.work / f"round-{number}.safetensors").exists():
            tiles, shares = training_set(options.data, options.work, weights, number)
            network = load_model(weights).network
            with Progress() as progress:
                task = progress.add_task(f"Round {number}", total=schedule.steps)
                fit(network, tiles, shares, schedule, device, partial(progress.advance, task))
            result.write_bytes(model_bytes(Model(network)))
        weights = result
    final = options.work / "builtin.safetensors"
    last = [options.work / f"round-{number}.safetensors" for number in AVERAGED_ROUNDS]
    final.write_bytes(model_bytes(averaged(last)))
    print(f"The weights are in {final}")


def averaged(files: list[Path]) -> Model:
    """The mean of the rounds' weights. Each round fits its own mixture a little too well."""
    networks = [load_model(file).network for file in files]
    states = [network.state_dict() for network in networks]
    networks[0].load_state_dict(
        {name: sum(state[name] for state in states) / len(states) for name in states[0]}
    )
    return Model(networks[0])


if __name__ == "__main__":
    main()
