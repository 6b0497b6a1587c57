"""Whole-cell outlines from Segment Anything (Kirillov et al. 2023), prompted by a stain.

It does well on cells of 50 px and more. On smaller ones it is no better than the stain alone.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from skimage.measure import regionprops
from torch import Tensor
from torch.nn import functional

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels
from morphoscale.segment.stains import cells_around_nuclei

MODEL = "facebook/sam-vit-base"
INPUT_PX = 1024
NEIGHBOURS = 3
"""The nearest other cores are prompts too, for what the cell is not."""


def cells_around_cores(image: Image, cores: Labels, diameter_px: float) -> tuple[Labels, Bools]:
    """A cell for each stained core of a square image, and where the result may be taught.

    The texture around a core gives the box to prompt with. Of the masks offered, the best rated is
    taken that holds its own core, with room to spare, and no other.
    """
    regions = regionprops(cores)
    seeds = np.array([r.coords[np.hypot(*(r.coords - r.centroid).T).argmin()] for r in regions])
    rough, known = cells_around_nuclei(image, seeds, diameter_px)
    embedding, claims = _embed(image), [np.full(image.shape, 0.5)]
    for region, seed in zip(regions, seeds, strict=True):
        around = rough == rough[tuple(seed)]
        nearest = seeds[np.argsort(np.hypot(*(seeds - seed).T))[: 1 + NEIGHBOURS]]
        fitting = (
            mask
            for mask in _masks(embedding, nearest, around)
            if mask[tuple(seeds.T)].sum() == 1
            and mask[cores == region.label].mean() > 0.85
            and 1.3 * region.area < mask.sum() < 5 * diameter_px**2
        )
        if (mask := next(fitting, None)) is None:
            known &= ~around
        else:
            # Where two masks overlap, their edges are ragged. The nearer core has the better claim.
            distance = np.hypot(*(np.indices(image.shape).T - seed).T) / diameter_px
            claims.append(ndimage.gaussian_filter(1.0 * mask, 2) * (1 + 0.2 * np.exp(-distance)))
    labels = np.argmax(claims, axis=0).astype(np.uint32)
    return labels, known | (labels > 0)


@cache
def _model() -> Any:
    from transformers import SamModel

    return SamModel.from_pretrained(MODEL).eval()


@torch.inference_mode()
def _embed(image: Image) -> Tensor:
    low, high = np.percentile(image, [0.2, 99.8])
    grey = torch.tensor((image - low) / (high - low), dtype=torch.float32).clamp(0, 1)
    pixels = functional.interpolate(grey[None, None], INPUT_PX, mode="bicubic")
    # ImageNet's mean and spread, which the model expects to be taken out.
    pixels = (pixels.expand(-1, 3, -1, -1) - 0.449) / 0.226
    with torch.autocast("cpu", torch.bfloat16):
        embedding: Tensor = _model().get_image_embeddings(pixels)
    return embedding.float()


@torch.inference_mode()
def _masks(embedding: Tensor, points: Ints, around: Bools) -> list[Bools]:
    """Best rated first, for the box of `around`. Only the first (y, x) point is in the cell."""

    def prompt(places: Floats | Ints) -> Tensor:
        return INPUT_PX / len(around) * torch.tensor(places + 0.5, dtype=torch.float32).flip(-1)

    within = np.argwhere(around)
    with torch.autocast("cpu", torch.bfloat16):
        found = _model()(
            image_embeddings=embedding,
            input_points=prompt(points)[None, None],
            input_labels=(torch.arange(len(points)) == 0).long()[None, None],
            input_boxes=prompt(np.stack([within.min(0), within.max(0)])).view(1, 1, 4),
        )
    logits = functional.interpolate(found.pred_masks[0].float(), around.shape, mode="bilinear")[0]
    masks = (logits[found.iou_scores[0, 0].argsort(descending=True)] > 0).numpy()
    pieces = (ndimage.label(mask)[0] for mask in masks)
    return [ndimage.binary_fill_holes((p == p[tuple(points[0])]) & (p > 0)) for p in pieces]
