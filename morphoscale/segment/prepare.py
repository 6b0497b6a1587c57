"""What is done to a frame before the network sees it, in training and in use."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from morphoscale.arrays import Floats, Image, kernel
from morphoscale.segment.inference import INPUT_STEP, INPUT_ZERO
from morphoscale.segment.unet import BRIGHTEST

DIAMETER_LIMITS_PX = (8.0, 1000.0)
WORKING_DIAMETERS_PX = (27.0, 36.0)
"""Frames are resized only as far as it takes to bring the median cell into this range."""

NEIGHBOURS_SHARE = 0.2
BACKGROUND_BLOCK_PX = 32
CONTRAST_QUANTILE = 0.99

_ENTRIES_A_UNIT = 256
_LAST_ENTRY = round(_ENTRIES_A_UNIT * np.sinh(BRIGHTEST))
_LEVELS = np.arcsinh(np.arange(-_LAST_ENTRY, _LAST_ENTRY + 1) / _ENTRIES_A_UNIT)
_BYTES = (np.rint(_LEVELS / INPUT_STEP) + INPUT_ZERO).astype(np.uint8)


def working_diameter(diameter_px: float) -> float:
    """The size at which the network sees cells that are `diameter_px` across."""
    return float(np.clip(diameter_px, *WORKING_DIAMETERS_PX))


def working_shape(shape: tuple[int, ...], diameter_px: float) -> tuple[int, int]:
    """The size at which the network sees a frame of such cells."""
    zoom = working_diameter(diameter_px) / diameter_px
    return max(2, round(shape[0] * zoom)), max(2, round(shape[1] * zoom))


def frame_side(working_side_px: int, diameter_px: float) -> int:
    """The side in the frame's own pixels that the network sees as `working_side_px`."""
    return round(working_side_px * diameter_px / working_diameter(diameter_px))


def working_image(image: Image, diameter_px: float) -> Floats:
    """The frame as float32 around zero, without hot pixels, at the working size."""
    return resize(clean(image), working_shape(image.shape, diameter_px))


def clean(image: Image) -> Floats:
    """The frame as float32 around zero. Hot, dead and non-finite pixels are filled in."""
    pixels = image.astype(np.float32, order="C")
    sample = pixels[::8, ::8]
    sample = np.sort(sample[np.isfinite(sample)])
    pixels -= sample[sample.size // 2] if sample.size else 0
    if image.dtype.kind == "f":
        pixels[~np.isfinite(pixels)] = 0
    return _clamp_to_neighbours(np.pad(pixels, 1, mode="reflect"))


def resize(pixels: Floats, shape: tuple[int, ...]) -> Floats:
    """Bilinear resizing that averages when it shrinks."""
    if pixels.shape == shape:
        return pixels
    planes = torch.from_numpy(pixels)[None, None]
    return functional.interpolate(planes, shape, mode="bilinear", antialias=True)[0, 0].numpy()


def normalise(images: Tensor, gain: Tensor | float = 1.0) -> Tensor:
    """Take uneven light, offset and gain out of each of the (n, 1, y, x) images.

    The contrast of a nearly empty frame is that of its noise, which makes its few cells very
    strong. The arcsinh keeps them in the range that the network knows.
    """
    detail, scale = _detail(images)
    detail *= gain * scale
    # torch.asinh is not vectorised on CPUs, and takes several times as long as this.
    size = detail.abs().clamp_(max=1e4)
    return size.square().add_(1).sqrt_().add_(size).log_().copysign_(detail)


def normalised_bytes(pixels: Floats) -> Image:
    """One frame `normalise`d for int8, with the arcsinh looked up in a table."""
    detail, scale = _detail(torch.from_numpy(pixels)[None, None])
    return _look_up(detail[0, 0].numpy(), np.float32(_ENTRIES_A_UNIT * scale.item()), _BYTES)


def _detail(images: Tensor) -> tuple[Tensor, Tensor]:
    """The images less their light, and the factor that would give each the usual contrast."""
    blocks = [-(-side // BACKGROUND_BLOCK_PX) for side in images.shape[2:]]
    light = functional.adaptive_avg_pool2d(images, (blocks[0], blocks[1]))
    light = functional.avg_pool2d(functional.pad(light, (1, 1, 1, 1), "replicate"), 3, stride=1)
    # Bilinear, with the full-sized step as a product of matrices, which is twice as fast.
    rows = functional.interpolate(light[:, 0], images.shape[3], mode="linear")
    down = torch.eye(blocks[0], device=images.device).expand(len(images), -1, -1)
    down = functional.interpolate(down, images.shape[2], mode="linear")
    detail = torch.baddbmm(images[:, 0], down.mT, rows, alpha=-1)[:, None]
    sample = detail[:, :, ::3, ::3].abs().flatten(1)
    strongest = max(1, round((1 - CONTRAST_QUANTILE) * sample.shape[1]))
    contrast = sample.topk(strongest, sorted=False).values.mean(dim=1)
    return detail, (4 / contrast.clamp(min=1e-30))[:, None, None, None]


@kernel
def soften(pixels: Floats) -> Floats:
    """A slight blur, such as every training view got from being turned and zoomed.

    Without it, the network cuts flat cells along texture that is as fine as a pixel.
    """
    height, width = pixels.shape
    beside, own = np.float32(NEIGHBOURS_SHARE), np.float32(1 - 2 * NEIGHBOURS_SHARE)
    soft, row = np.empty((height, width), np.float32), np.empty(width + 2, np.float32)
    for y in range(height):
        above, level, below = pixels[max(y - 1, 0)], pixels[y], pixels[min(y + 1, height - 1)]
        for x in range(width):
            row[x + 1] = own * level[x] + beside * (above[x] + below[x])
        row[0], row[-1] = row[1], row[-2]
        for x in range(width):
            soft[y, x] = own * row[x + 1] + beside * (row[x] + row[x + 2])
    return soft


@kernel
def _look_up(values: Floats, scale: np.float32, table: Image) -> Image:
    """The nearest entry to each scaled value. The table's middle is for zero."""
    found = np.empty(values.shape, np.uint8)
    middle, last = np.float32(len(table) / 2), np.float32(len(table) - 1)
    entries = np.empty(values.shape[1], np.uint32)
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            entry = values[y, x] * scale + middle
            entries[x] = np.int32(min(entry, last)) if entry > 0 else 0
        for x in range(values.shape[1]):
            found[y, x] = table[entries[x]]
    return found


@kernel
def _clamp_to_neighbours(padded: Floats) -> Floats:
    """Hold each pixel within the range of its eight neighbours."""
    clamped = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    for y in range(clamped.shape[0]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(clamped.shape[1]):
            a, b, c, d = above[x], above[x + 1], above[x + 2], row[x]
            e, f, g, h = below[x], below[x + 1], below[x + 2], row[x + 2]
            low, high = min(a, b, c, d, e, f, g, h), max(a, b, c, d, e, f, g, h)
            clamped[y, x] = min(max(row[x + 1], low), high)
    return clamped
