"""`builtin` on one core, beside a U-Net the size of Cellpose 3's with Cellpose's own mask step.

The baseline's network has random weights, which cost the same time, and is run through Cellpose's
tiling. Its mask step is given the flows of the true cells, so both sides find the same cells.
"""

import json
import time
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from cellpose import core, dynamics
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.frames import benchmark_frame
from morphoscale.segment.flows import flows_from_labels
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import match_outlines

Result = TypeVar("Result")

_WIDTHS = (32, 64, 128, 256)


class _Block(nn.Module):
    """Two residual pairs of 3x3 convolutions."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.BatchNorm2d(before), nn.Conv2d(before, after, 1))
        self.layers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, after, 3, padding=1))
            for width in (before, after, after, after)
        )

    def forward(self, maps: Tensor, skip: Tensor | int = 0) -> Tensor:
        first, second, third, fourth = self.layers
        maps = self.project(maps) + second(first(maps) + skip)
        result: Tensor = maps + fourth(third(maps))
        return result


class _CellposeSizedUNet(nn.Module):
    device, dtype = torch.device("cpu"), torch.float32

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_Block(*step) for step in pairwise((2, *_WIDTHS)))
        self.up = nn.ModuleList(_Block(*step) for step in pairwise((_WIDTHS[-1], *_WIDTHS[::-1])))
        self.head = nn.Conv2d(_WIDTHS[0], 3, 1)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        skips: list[Tensor] = []
        for block in self.down:
            maps = block(functional.max_pool2d(maps, 2) if skips else maps)
            skips.append(maps)
        style = maps.mean(dim=(2, 3))
        for block, skip in zip(self.up, skips[::-1], strict=True):
            maps = block(functional.interpolate(maps, skip.shape[2:]), skip)
        return self.head(maps), style


def measure() -> dict[str, float]:
    torch.set_num_threads(1)
    image, truth = benchmark_frame()
    segmenter, baseline = NetworkSegmenter(BUILTIN_WEIGHTS), _CellposeSizedUNet().eval()
    runs = [_timed(lambda: segmenter.segment([image], 30.0)[0]) for _ in range(10)][1:]
    ours_s = float(np.median([seconds for seconds, _ in runs]))
    two_channels = np.stack([image / 255, 0 * image], axis=-1)[None].astype(np.float32)
    network_s, _ = _timed(lambda: core.run_net(baseline, two_channels, batch_size=1, bsize=256))
    flows, logits = 5 * flows_from_labels(truth), np.where(truth > 0, 5, -5).astype(np.float32)
    masks_s, masks = _timed(lambda: dynamics.compute_masks(flows, logits))
    return {
        "builtin_s": round(ours_s, 3),
        "builtin_f1": round(match_outlines(runs[0][1], truth).f1, 3),
        "baseline_parameters": sum(p.numel() for p in baseline.parameters()),
        "baseline_network_s": round(network_s, 2),
        "baseline_masks_s": round(masks_s, 2),
        "baseline_f1": round(match_outlines(masks, truth).f1, 3),
        "speedup": round((network_s + masks_s) / ours_s, 1),
    }


def _timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
