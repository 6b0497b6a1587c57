"""Segmentation with the small network: the shipped weights, or a file from `morphoscale train`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.errors import MorphoscaleError
from morphoscale.segment.arithmetic import Arithmetic
from morphoscale.segment.batches import Batcher
from morphoscale.segment.decode import (
    LEAST_SUPPORT,
    OUTLINE_LOGIT,
    decode_cells,
    enlarge,
    keep_touching,
)
from morphoscale.segment.inference import for_inference
from morphoscale.segment.model_file import load_model
from morphoscale.segment.noise import above_noise
from morphoscale.segment.prepare import (
    DIAMETER_LIMITS_PX,
    clean,
    frame_side,
    normalise,
    normalised_bytes,
    resize,
    soften,
    working_diameter,
    working_shape,
)
from morphoscale.segment.scores import median_diameter
from morphoscale.segment.stains import split_stained
from morphoscale.segment.tiles import middle
from morphoscale.segment.unet import OUTPUT_STRIDE, REACH_PX, SIZE_MULTIPLE

BUILTIN_WEIGHTS = Path(__file__).with_name("builtin.safetensors")

TRIAL_DIAMETERS_PX = (14.0, 30.0, 65.0, 140.0)
_TRIAL_SIDE_PX = 768
_MOST_REFINEMENTS = 4


class NetworkSegmenter:
    """A loaded model. Threads may share it."""

    least_support = LEAST_SUPPORT

    def __init__(
        self, weights: bytes | Path, device: str = "cpu", arithmetic: Arithmetic | None = None
    ) -> None:
        self._model = load_model(weights)
        self._device = torch.device(device)
        self._arithmetic = self._model.arithmetic(arithmetic)
        # In float32, a frame's rounding could depend on the others in its batch.
        batched = self._arithmetic == "int8" and self._device.type != "cpu"
        self._maps = Batcher(self._forward) if batched else self._forward
        try:
            self._network = for_inference(self._model.network, self._device, self._arithmetic)
        except (AssertionError, RuntimeError) as error:
            raise MorphoscaleError(f'The segmenter cannot use "{device}": {error}') from error

    def segment(self, images: Sequence[Image], diameter_px: float) -> list[Labels]:
        """Labels from 1 for each frame, whose median cell is `diameter_px` across."""
        return [self._labels(image, diameter_px) for image in images]

    def estimate_diameter(self, images: Sequence[Image]) -> float | None:
        """The median cell's diameter in pixels, or None if the frames show no cells.

        Starts from the size that the model was trained on, or else the trial size at which it is
        surest of itself, and measures the cells found until their size is the one assumed.
        """
        if self._model.stain_threshold is not None:
            # What it outlines is stained, and need not be the whole cell.
            return self._model.diameter_px
        if self._model.diameter_px:
            return self._refined(images, self._model.diameter_px)
        confidence = {trial: self._confidence(images, trial) for trial in TRIAL_DIAMETERS_PX}
        # In a frame of few cells one blot can win, and be gone when it is seen at its own size.
        trials = sorted(filter(confidence.get, confidence), key=lambda trial: -confidence[trial])
        return next(filter(None, (self._refined(images, trial) for trial in trials)), None)

    def _refined(self, images: Sequence[Image], diameter_px: float) -> float | None:
        for _ in range(_MOST_REFINEMENTS):
            side = frame_side(2 * _TRIAL_SIDE_PX, diameter_px)
            found = median_diameter(self._labels(middle(i, side), diameter_px) for i in images)
            if found is None:
                return None
            assumed, diameter_px = diameter_px, float(np.clip(found, *DIAMETER_LIMITS_PX))
            zooms = [working_diameter(size) / size for size in (assumed, diameter_px)]
            if max(zooms) < 1.1 * min(zooms):
                break
        return round(diameter_px, 1)

    @torch.inference_mode()
    def predict(self, pixels: Floats, diameter_px: float) -> Floats:
        """The network's maps of a `clean` frame: (outputs, y, x), at half the working size."""
        height, width = shape = working_shape(pixels.shape, diameter_px)
        pixels = resize(pixels, shape)
        if self._model.network.architecture.block_px > OUTPUT_STRIDE:
            pixels = soften(pixels)
        if self._arithmetic == "int8":
            given = normalised_bytes(pixels)
        else:
            given = normalise(torch.from_numpy(pixels)[None, None])[0, 0].numpy()
        # Mirrored, because beside flat padding a noisy background looks like a cell's texture.
        padded = np.pad(given, [(0, -side % SIZE_MULTIPLE) for side in shape], "symmetric")
        maps = self._maps(torch.from_numpy(padded)[None, None])
        maps = maps[0, :, : -(-height // OUTPUT_STRIDE), : -(-width // OUTPUT_STRIDE)]
        return maps.contiguous().numpy()

    def _forward(self, pixels: Tensor) -> Tensor:
        """Out of GPU memory, take frames singly, and then in halves that overlap by the reach."""
        axis = 2 if pixels.shape[2] >= pixels.shape[3] else 3
        length = pixels.shape[axis]
        try:
            maps: Tensor = self._network(pixels.to(self._device))
            if maps.is_cuda:  # Into pinned memory, which is several times as fast.
                return torch.empty_like(maps, device="cpu", pin_memory=True).copy_(maps)
            return maps.cpu()
        except torch.OutOfMemoryError as error:
            if len(pixels) > 1:
                return torch.cat([self._forward(frame) for frame in pixels.split(1)])
            if length <= 3 * REACH_PX:
                raise MorphoscaleError(
                    "The segmenter ran out of GPU memory on a small part of one frame. "
                    "Free the GPU of other jobs."
                ) from error
        cut = length // (2 * SIZE_MULTIPLE) * SIZE_MULTIPLE
        first = self._forward(pixels.narrow(axis, 0, cut + REACH_PX))
        second = self._forward(pixels.narrow(axis, cut - REACH_PX, length - cut + REACH_PX))
        first = first.narrow(axis, 0, cut // OUTPUT_STRIDE)
        second = second.narrow(axis, REACH_PX // OUTPUT_STRIDE, (length - cut) // OUTPUT_STRIDE)
        return torch.cat([first, second], axis)

    def _labels(self, image: Image, diameter_px: float) -> Labels:
        pixels = clean(image)
        maps, threshold = self.predict(pixels, diameter_px), self._model.stain_threshold
        diameter = working_diameter(diameter_px) / OUTPUT_STRIDE
        if threshold is None:
            coarse, margin = (
                decode_cells(maps, diameter, self.least_support),
                maps[0] - OUTLINE_LOGIT,
            )
        else:
            coarse, margin = split_stained(maps[0], threshold, diameter), maps[0] - threshold
        evidence = above_noise(pixels, diameter_px, whole_levels=image.dtype.kind in "iu")
        coarse = keep_touching(coarse, evidence)
        height, width = image.shape
        working = working_shape(image.shape, diameter_px)
        zoom = OUTPUT_STRIDE * height / working[0], OUTPUT_STRIDE * width / working[1]
        return enlarge(coarse, margin, (height, width), zoom)

    def _confidence(self, images: Sequence[Image], diameter_px: float) -> float:
        """How much of the frames is covered by cells whose flows are of nearly full length.

        At a wrong size the network finds nuclei or colonies, and is less sure of them.
        """
        covered = 0.0
        for image in images:
            maps = self.predict(clean(middle(image, _TRIAL_SIDE_PX)), diameter_px)
            cells = decode_cells(maps, working_diameter(diameter_px) / OUTPUT_STRIDE).ravel()
            area, flow = (np.bincount(cells, w)[1:] for w in (None, np.hypot(*maps[1:]).ravel()))
            covered += np.sum(area * (flow / area) ** 8) / cells.size
        return covered
