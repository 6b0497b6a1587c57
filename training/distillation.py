"""Learning from a larger network as well as from the labels (Hinton et al. 2015)."""

import torch
from torch import Tensor

from morphoscale.segment.averaged import ORIENTATIONS
from morphoscale.segment.examples import TARGETS, WEIGHT
from morphoscale.segment.fit import errors
from morphoscale.segment.unet import UNet

TEACHERS_SHARE = 0.6
LEAST_WEIGHT = 0.5
"""The teacher has an opinion even where the labels are unknown."""


def distillation_loss(teacher: UNet, network: UNet, images: Tensor, views: Tensor) -> Tensor:
    outputs, weight = network(images).float(), views[:, WEIGHT]
    from_labels = errors(outputs, views[:, TARGETS]) * weight
    from_teacher = errors(outputs, _opinion(teacher, images)) * weight.clamp(min=LEAST_WEIGHT)
    return torch.lerp(from_labels, from_teacher, TEACHERS_SHARE).mean()


@torch.no_grad()
def _opinion(teacher: UNet, images: Tensor) -> Tensor:
    """Each image is shown in one of the eight orientations, so what is learnt is their average."""
    parts = zip(ORIENTATIONS, images.tensor_split(8), strict=True)
    maps = teacher(torch.cat([each.view(some) for each, some in parts])).float()
    parts = zip(ORIENTATIONS, maps.tensor_split(8), strict=True)
    targets = torch.cat([each.turn_back(some) for each, some in parts])
    targets[:, 0].sigmoid_()
    return targets
