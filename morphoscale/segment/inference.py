"""A trained network made ready to run, in float32 or in whole numbers.

In int8 every sum is exact, so a frame gets the same labels on any CPU or GPU, alone or in a batch.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from morphoscale.segment.arithmetic import Arithmetic
from morphoscale.segment.unet import BRIGHTEST, Layer, UNet, channels_last

LARGEST_WEIGHT = 63
"""Seven bits: without VNNI, a CPU adds two products in 16 bits, which eight could overflow."""

INPUT_STEP, INPUT_ZERO = BRIGHTEST / 127, 128
"""How the normalised frame is held in bytes."""

_GAIN_STEP = 2**-15
"""A multiple of this under 512 is exact in float32, so no order of working changes a byte."""


def for_inference(network: UNet, device: torch.device, arithmetic: Arithmetic) -> UNet:
    """A copy with the batch normalisations folded into the convolutions. In int8 it takes bytes."""
    folded = copy.deepcopy(network).double().eval().requires_grad_(False)
    layers = [layer for layer in folded.modules() if isinstance(layer, Layer)]
    for layer in layers:
        assert isinstance(layer.norm, nn.BatchNorm2d)
        layer.convolution = fuse_conv_bn_eval(layer.convolution, layer.norm)
        layer.norm = nn.Identity()
    if arithmetic == "int8":
        assert folded.ceiling
        step, folded.ceiling = folded.ceiling / 255, 255
        for layer in layers:
            given = (INPUT_STEP, INPUT_ZERO) if layer is layers[0] else (step, 0)
            in_bytes = ByteConvolution(layer.convolution, device, *given, step)
            layer.set_submodule("convolution", in_bytes)
            layer.set_submodule("activation", nn.Identity())
        folded.set_submodule("head", ByteConvolution(folded.head, device, step, 0, None))
    return channels_last(folded.float(), device)


def whole_weights(weights: Tensor) -> tuple[Tensor, Tensor]:
    """A convolution's weights as whole numbers, and the size of each output channel's step."""
    steps = weights.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-12) / LARGEST_WEIGHT
    return (weights / steps).round(), steps


def has_byte_kernels(device: torch.device) -> bool:
    engines = set(torch.backends.quantized.supported_engines)
    return device.type == "cpu" and {"onednn", "x86"} <= engines


class ByteConvolution(nn.Module):
    """Takes bytes of `in_step` from `in_zero`. Gives bytes of `out_step`, or floats if it is None.

    The range of a byte is the activation. On x86 CPUs this is one oneDNN kernel. Elsewhere the same
    whole numbers are summed as floats.
    """

    def __init__(
        self,
        convolution: nn.Conv2d,
        device: torch.device,
        in_step: float,
        in_zero: int,
        out_step: float | None,
    ) -> None:
        super().__init__()
        assert convolution.bias is not None
        weights, steps = whole_weights(convolution.weight)
        gain = steps.flatten() * in_step / (out_step or 1)
        if out_step:
            gain = (gain / _GAIN_STEP).round().clamp(min=1) * _GAIN_STEP
        offset = (convolution.bias / (out_step or 1) / gain).round()
        weights, gain, offset = (each.to(device, torch.float32) for each in (weights, gain, offset))
        self._weights = weights
        self._gain, self._offset = gain[:, None, None], offset[:, None, None]
        self._zero, self._gives_bytes, self._kernel = in_zero, out_step is not None, None
        self._geometry: tuple[Any, ...] = convolution.stride, convolution.padding, (1, 1), 1
        if has_byte_kernels(device):
            gain, kind = (gain, None) if out_step else (torch.ones_like(gain), torch.float32)
            packed = torch.ops.onednn.qconv_prepack(
                weights.to(torch.int8), gain, 1.0, in_zero, *self._geometry, None
            )
            given = packed, gain, torch.zeros(len(gain), dtype=torch.int64), offset * gain
            self._kernel = 1.0, in_zero, *given, *self._geometry, 1.0, 0, kind, "none", (), ""

    def forward(self, maps: Tensor) -> Tensor:
        if self._kernel:
            result: Tensor = torch.ops.onednn.qconv2d_pointwise(maps, *self._kernel)
            return result if self._gives_bytes else result.mul_(self._gain)
        sums = torch.conv2d(maps.float().sub_(self._zero), self._weights, None, *self._geometry)
        # Some of a GPU's algorithms, such as Winograd's, are off by a fraction.
        result = sums.round_().add_(self._offset).mul_(self._gain)
        return result.round_().clamp_(0, 255).to(torch.uint8) if self._gives_bytes else result
