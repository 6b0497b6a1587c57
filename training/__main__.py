"""Train the shipped weights, on a GPU if there is one. docs/training.md has the command."""

import argparse
from functools import partial
from pathlib import Path

import torch
from rich.progress import Progress

from morphoscale.gpu import best_device
from morphoscale.segment.fit import Schedule, fit
from morphoscale.segment.inference import for_inference
from morphoscale.segment.model_file import CELL_OUTPUTS, Model, load_model, model_bytes
from morphoscale.segment.unet import UNet
from training.datasets import training_fields
from training.distillation import distillation_loss
from training.mixture import SOURCES, training_set
from training.packing import write_fields

SCHEDULE = Schedule(
    steps=50_000,
    batch=96,
    learning_rate=1.5e-3,
    variety=0.45,
    least_gain=0.35,
    unfrozen=0.8,
    seed=5,
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="holds the public sets")
    parser.add_argument("teacher", type=Path, help="the larger network's weights")
    parser.add_argument("work", type=Path, help="takes the labelled fields, tiles and weights")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for name in {source.dataset for source in SOURCES}:
        if not (packed := options.work / f"{name}.tif").exists():
            write_fields(packed, training_fields(options.data, name, options.teacher))
    tiles, shares = training_set(options.work)
    device = torch.device(best_device())
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(SCHEDULE.seed)
    network = UNet(CELL_OUTPUTS)
    teacher = for_inference(load_model(options.teacher).network, device, "float32")
    with Progress() as progress:
        advance = partial(progress.advance, progress.add_task("Training", total=SCHEDULE.steps))
        fit(network, tiles, shares, SCHEDULE, device, advance, partial(distillation_loss, teacher))
    final = options.work / "builtin.safetensors"
    final.write_bytes(model_bytes(Model(network)))
    print(f"The weights are in {final}")


if __name__ == "__main__":
    main()
