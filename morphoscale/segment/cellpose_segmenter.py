"""Segmentation with Cellpose 4. Import this after `resolve_weights` has found it installed."""

import threading
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from cellpose import models

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.errors import InputError, MorphoscaleError
from morphoscale.segment.cellpose_cost import TRAINED_DIAMETER_PX
from morphoscale.segment.cellpose_rounds import Round, segment_in_rounds
from morphoscale.segment.cellpose_weights import CellposeWeights, layer_names
from morphoscale.segment.scores import median_diameter
from morphoscale.segment.tiles import middle

_TILES_PER_BATCH = {"cpu": 1, "cuda": 32, "mps": 8}
_NOT_LAYERS = {"diam_labels", "diam_mean"}
_SIZING_FRAMES = 3
_SIZING_CROP_PX = 512


class CellposeSegmenter:
    """A loaded model. Threads may share it: Cellpose keeps state, so their calls take turns."""

    def __init__(self, weights: CellposeWeights, device: str = "cpu", *, rounds: int = 1) -> None:
        path, where = weights.local_path(), _usable(device)
        # bfloat16 is emulated, slowly, on most CPUs and on older GPUs.
        bfloat16 = where.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._model = models.CellposeModel(
            pretrained_model=str(path), device=where, use_bfloat16=bfloat16
        )
        # Cellpose leaves any layer that the file lacks at random values, and says nothing.
        missing = self._model.net.state_dict().keys() - layer_names(path) - _NOT_LAYERS
        if missing:
            raise InputError(
                f"{path} lacks {len(missing)} of the Cellpose network's tensors, such as "
                f"{min(missing)}. Give the complete file that Cellpose 4 saved."
            )
        self._rounds = rounds
        self._tiles_per_batch = _TILES_PER_BATCH[where.type]
        self._turn = threading.Lock()

    def segment(self, images: Sequence[Image], diameter_px: float) -> list[Labels]:
        """One label image for each frame, whose median cell is `diameter_px` across."""
        return [self._labels(image, diameter_px, self._rounds) for image in images]

    def estimate_diameter(self, images: Sequence[Image]) -> float | None:
        """The median cell's diameter in pixels, or None if the frames show no cells.

        Cellpose 4 has no size model, so the middles of frames are segmented at its own scale until
        three have shown cells.
        """
        # The last frames of a movie hold the most cells.
        crops = (middle(image, _SIZING_CROP_PX) for image in reversed(images))
        found = (self._labels(crop, TRAINED_DIAMETER_PX, rounds=1) for crop in crops)
        return median_diameter(islice(filter(np.any, found), _SIZING_FRAMES))

    def _labels(self, image: Image, diameter_px: float, rounds: int) -> Labels:
        pixels = _normalised(image)
        if not pixels.any():
            return np.zeros(image.shape, np.uint32)
        return segment_in_rounds(pixels, self._find, diameter_px, rounds)

    def _find(self, pixels: Floats, this_round: Round) -> Labels:
        """One pass. Out of GPU memory, the batch is halved, and stays so for later frames."""
        # Unless told whether to check Cellpose's sparse tensors, torch prints a warning.
        with self._turn, torch.sparse.check_sparse_tensor_invariants():
            while True:
                try:
                    return self._evaluate(pixels, this_round)
                except torch.OutOfMemoryError as error:
                    if self._tiles_per_batch == 1:
                        raise MorphoscaleError(
                            "Cellpose ran out of GPU memory with one tile at a time. "
                            "Free the GPU of other jobs, or use a larger one."
                        ) from error
                    self._tiles_per_batch //= 2
                torch.cuda.empty_cache()

    def _evaluate(self, pixels: Floats, this_round: Round) -> Labels:
        masks, _, _ = self._model.eval(
            pixels,
            batch_size=self._tiles_per_batch,
            # A bare False would change Cellpose's default for every later caller in the process.
            normalize={"normalize": False},
            diameter=this_round.diameter_px,
            flow_threshold=this_round.flow_threshold,
            cellprob_threshold=this_round.cellprob_threshold,
        )
        return np.asarray(masks, np.uint32)


def _usable(device: str) -> torch.device:
    where = torch.device(device)
    try:
        torch.zeros(1, device=where)
    except (AssertionError, RuntimeError) as error:
        raise MorphoscaleError(f'Cellpose cannot use the device "{device}": {error}') from error
    return where


def _normalised(image: Image) -> Floats:
    """Cellpose's own scaling, done once so that blanking cells does not change it between rounds.

    The 1st and 99th percentiles go to 0 and 1. A frame of one grey gives zeros.
    """
    pixels = image.astype(np.float32)
    finite = np.isfinite(pixels)
    if not finite.any():
        return np.zeros_like(pixels)
    least, low, median, high, most = np.percentile(pixels[finite], (0, 1, 50, 99, 100)).tolist()
    pixels[~finite] = median
    return np.asarray((pixels - low) / (high - low or most - least or 1.0))
