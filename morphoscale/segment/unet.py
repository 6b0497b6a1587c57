"""The small U-Net. Most of its parameters sit at coarse scales, where they cost little time."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from morphoscale.segment.arithmetic import Arithmetic, has_bfloat16

WIDTHS = (16, 32, 64, 96, 128)
"""Channels at 1/2, 1/4, ... 1/32 of the input's resolution."""

OUTPUT_STRIDE = 2
SIZE_MULTIPLE = 2 ** len(WIDTHS)
REACH_PX = 7 * SIZE_MULTIPLE
"""No output depends on a pixel further away than this."""


class Layer(nn.Module):
    """Convolution, batch normalisation, ReLU."""

    def __init__(self, before: int, after: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(after)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu_(self.norm(self.convolution(maps)))


class UNet(nn.Module):
    """(n, 1, y, x) to (n, outputs, y / 2, x / 2). Both sides are multiples of `SIZE_MULTIPLE`."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        first, last = WIDTHS[0], WIDTHS[-1]
        steps = list(pairwise(WIDTHS))
        self.stem = nn.Sequential(Layer(1, first, size=6, stride=2), Layer(first, first))
        self.down = nn.ModuleList(
            nn.Sequential(Layer(fine, coarse, stride=2), Layer(coarse, coarse))
            for fine, coarse in steps
        )
        self.bottom = Layer(last, last)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(
            nn.Sequential(*(Layer(fine, fine) for _ in range(1 if fine == first else 2)))
            for fine, _ in steps[::-1]
        )
        self.head = nn.Conv2d(first, outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.stem(images)
        skips = []
        for down in self.down:
            skips.append(maps)
            maps = down(maps)
        maps = self.bottom(maps)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            # Adding the skip costs half the arithmetic of concatenating it.
            maps = up(functional.interpolate(narrow(maps), scale_factor=2).add_(skips.pop()))
        outputs: Tensor = self.head(maps)
        return outputs


def for_inference(network: UNet, device: torch.device, arithmetic: Arithmetic) -> UNet:
    """A copy with the batch normalisations folded into the convolutions, channels last."""
    folded = copy.deepcopy(network).eval()
    for layer in list(folded.modules()):
        if isinstance(layer, Layer) and isinstance(layer.norm, nn.BatchNorm2d):
            layer.convolution = fuse_conv_bn_eval(layer.convolution, layer.norm)
            layer.norm = nn.Identity()
    folded.requires_grad_(False).to(getattr(torch, arithmetic))
    if arithmetic == "bfloat16" and not has_bfloat16(device.type):
        # The instructions sum in float32 and round the result. So does this, at nearly float32's
        # speed; torch's own stand-in for them is many times slower.
        for convolution in (m for m in folded.float().modules() if isinstance(m, nn.Conv2d)):
            convolution.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
            convolution.register_forward_hook(lambda _, inputs, output: output.bfloat16())
    return channels_last(folded, device)


def channels_last(network: UNet, device: torch.device) -> UNet:
    """Move the network to `device`, in the memory layout whose convolutions are fastest."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network
