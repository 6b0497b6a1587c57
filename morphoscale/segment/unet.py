"""The small U-Net. Most of its parameters sit at coarse scales, where they cost little time."""

from dataclasses import dataclass
from itertools import pairwise, product

import torch
from torch import Tensor, nn
from torch.nn import functional

OUTPUT_STRIDE = 2
SIZE_MULTIPLE = 32
REACH_PX = 7 * SIZE_MULTIPLE
"""No output depends on a pixel further away than this."""

BRIGHTEST = 4.0
"""With a ceiling, the input too is bounded: to this much either side of zero."""


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...] = (32, 48, 80, 128)
    """Channels at each scale, the last at 1/32 of the input's resolution."""
    ceiling: float | None = 2.0
    """No activation passes it, so a byte can hold each on one scale that needs no calibration."""

    @property
    def block_px(self) -> int:
        """The side of the squares of pixels that are one position at the finest scale."""
        return SIZE_MULTIPLE >> (len(self.widths) - 1)


class Layer(nn.Module):
    """Convolution, batch normalisation, and a ReLU that stops at `ceiling`."""

    def __init__(
        self, before: int, after: int, ceiling: float | None, size: int = 3, stride: int = 1
    ) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(after)
        self.activation = nn.Hardtanh(0, ceiling) if ceiling else nn.ReLU(inplace=True)

    def forward(self, maps: Tensor) -> Tensor:
        activations: Tensor = self.activation(self.norm(self.convolution(maps)))
        return activations


class UNet(nn.Module):
    """(n, 1, y, x) to (n, outputs, y / 2, x / 2). Both sides are multiples of `SIZE_MULTIPLE`."""

    def __init__(self, outputs: int, architecture: Architecture | None = None) -> None:
        super().__init__()
        self.architecture = shape = architecture or Architecture()
        self.ceiling = top = shape.ceiling
        first, last = shape.widths[0], shape.widths[-1]
        steps = list(pairwise(shape.widths))
        self.stem = nn.Sequential(Layer(shape.block_px**2, first, top), Layer(first, first, top))
        self.down = nn.ModuleList(
            nn.Sequential(Layer(fine, coarse, top, stride=2), Layer(coarse, coarse, top))
            for fine, coarse in steps
        )
        self.bottom = Layer(last, last, top)
        self.narrow = nn.ModuleList(
            Layer(coarse, fine, top, size=1) if top else nn.Conv2d(coarse, fine, 1)
            for fine, coarse in steps[::-1]
        )
        self.up = nn.ModuleList(
            nn.Sequential(*(Layer(fine, fine, top) for _ in range(1 if fine == first else 2)))
            for fine, _ in steps[::-1]
        )
        self.head = nn.Conv2d(first, outputs * (shape.block_px // OUTPUT_STRIDE) ** 2, 1)

    def forward(self, images: Tensor) -> Tensor:
        block_px = self.architecture.block_px
        if self.ceiling and images.is_floating_point():
            images = images.clamp(-BRIGHTEST, BRIGHTEST)
        maps = self.stem(_blocks(images, block_px))
        skips = []
        for down in self.down:
            skips.append(maps)
            maps = down(maps)
        maps = self.bottom(maps)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            maps = up(self._joined(narrow(maps), skips.pop()))
        return _pixels(self.head(maps), block_px // OUTPUT_STRIDE)

    def _joined(self, coarse: Tensor, skip: Tensor) -> Tensor:
        """Their sum, which costs half the arithmetic of concatenating them."""
        enlarged = functional.interpolate(coarse, scale_factor=2).to(skip.dtype)
        # In this order a byte cannot overflow.
        return skip + (enlarged.minimum(self.ceiling - skip) if self.ceiling else enlarged)


def _blocks(images: Tensor, side: int) -> Tensor:
    """What `pixel_unshuffle` gives, channels last, several times as fast."""
    count, _, height, width = images.shape
    # Bytes are moved four at a time.
    words = images.contiguous().view(torch.int32 if images.dtype == torch.uint8 else images.dtype)
    rows = words.view(count, height // side, side, width // side, -1)
    blocks = torch.stack(rows.unbind(dim=2), dim=3).flatten(3)
    return blocks.view(images.dtype).permute(0, 3, 1, 2)


def _pixels(blocks: Tensor, side: int) -> Tensor:
    """What `pixel_shuffle` gives, channels first, several times as fast."""
    planes = blocks.unflatten(1, (-1, side, side))
    pixels = blocks.new_empty(*planes.shape[:2], *(side * n for n in blocks.shape[2:]))
    for y, x in product(range(side), repeat=2):
        pixels[:, :, y::side, x::side] = planes[:, :, y, x]
    return pixels


def channels_last(network: UNet, device: torch.device) -> UNet:
    """Move the network to `device`, in the memory layout whose convolutions are fastest."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network
