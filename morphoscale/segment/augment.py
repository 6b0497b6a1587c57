"""Random views of training tiles, made on the device that trains."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from morphoscale.segment.examples import FLOWS, IMAGE, TILE_PX
from morphoscale.segment.unet import OUTPUT_STRIDE

BEND_PX, BEND = 48, 0.13
"""Points this far apart move independently, by up to this share of their distance."""


@dataclass(frozen=True)
class BatchRandom:
    """Seeded random numbers, one for each image of a batch, shaped to broadcast over it."""

    generator: torch.Generator
    count: int

    def uniform(self, low: float, high: float) -> Tensor:
        unit = torch.rand(
            (self.count, 1, 1, 1), generator=self.generator, device=self.generator.device
        )
        return low + (high - low) * unit

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.uniform(0, 1) < probability

    def noise(self, size: int) -> Tensor:
        shape = (self.count, 1, size, size)
        return torch.randn(shape, generator=self.generator, device=self.generator.device)

    def waves(self, knots: int, size: int) -> Tensor:
        """A smooth random field that turns about `knots` times across the image."""
        corners = torch.eye(knots, device=self.generator.device)[None, None]
        spline = functional.interpolate(corners, (size, knots), mode="bicubic")
        return spline @ self.noise(knots) @ spline.transpose(2, 3)


def random_views(
    tiles: Tensor, size: int, zoom: Tensor, random: BatchRandom
) -> tuple[Tensor, Tensor]:
    """Turn, mirror, stretch, bend and crop each tile, zooming in or out by up to its `zoom`.

    Returns the images, and all the planes at the resolution of the network's output.
    """
    angle = random.uniform(0, 2 * math.pi)
    # Half the views stay square to the pixels, as the frames that the network will meet are.
    angle = torch.where(random.chance(0.5), angle, (angle / (math.pi / 2)).floor() * (math.pi / 2))
    reach = size / TILE_PX * zoom ** (random.uniform(-1, 1) + random.uniform(-1, 1)).clamp(-1, 1)
    stretch = random.log_uniform(0.84, 1.19)
    along_x, along_y = reach * stretch * (1 - 2 * random.chance(0.5)), reach / stretch
    xx, xy = along_x * angle.cos(), -along_y * angle.sin()
    yx, yy = along_x * angle.sin(), along_y * angle.cos()
    shift_x, shift_y = (random.uniform(-1, 1) * (1.1 - reach).clamp(min=0.1) for _ in "xy")
    to_tile = torch.cat([xx, xy, shift_x, yx, yy, shift_y], dim=1).view(-1, 2, 3)
    bend = random.chance(0.6) * random.uniform(0, BEND) * reach * 2 * BEND_PX / size
    knots = 1 + size // BEND_PX
    offsets = torch.cat([bend * random.waves(knots, size) for _ in "xy"], dim=1)
    fine = _grid(to_tile, size) + offsets.permute(0, 2, 3, 1)
    coarse = functional.avg_pool2d(fine.permute(0, 3, 1, 2), OUTPUT_STRIDE)
    images = functional.grid_sample(tiles[:, IMAGE], fine, "bicubic", "reflection", False)
    views = functional.grid_sample(tiles, coarse.permute(0, 2, 3, 1), align_corners=False)
    if views[:, FLOWS].numel():
        views[:, FLOWS] = _carried(views[:, FLOWS], coarse)
    return images, views


def _carried(flows: Tensor, places: Tensor) -> Tensor:
    """The (y, x) flows in a view whose pixels come from the (x, y) `places`, at their own length.

    They are gradients, and so follow the chain rule.
    """
    slopes = torch.gradient(places, dim=(2, 3))
    y, x = ((slope * flows.flip(1)).sum(dim=1) for slope in slopes)
    length = torch.hypot(*flows.unbind(dim=1)) / torch.hypot(y, x).clamp(min=1e-12)
    return torch.stack([y * length, x * length], dim=1)


def _grid(to_tile: Tensor, side: int) -> Tensor:
    """What `functional.affine_grid` gives, which is several times slower on a CPU."""
    places = (2 * torch.arange(side, device=to_tile.device) + 1) / side - 1
    along_x, along_y, shift = to_tile[:, None, None].unbind(dim=-1)
    return (along_x * places[:, None] + shift) + along_y * places[:, None, None]


def other_optics(images: Tensor, random: BatchRandom) -> Tensor:
    """Imitate other microscopes: polarity, relief as in DIC, halos, and the response curve."""
    images = _standardised(images)
    soft = _blur(images, random.uniform(0.7, 2.0), 5)
    slope_y, slope_x = torch.gradient(soft, dim=(2, 3))
    shear = random.uniform(0, 2 * math.pi)
    relief = 3 * (shear.cos() * slope_x + shear.sin() * slope_y) + random.uniform(0, 0.6) * images
    images = torch.where(random.chance(0.12), relief, images)
    halo = random.chance(0.35) * random.uniform(-1.0, 1.5)
    images = images + halo * _blur(images, random.log_uniform(1.0, 5.0), 13)
    bend = random.chance(0.5) * random.uniform(-0.6, 0.6)
    images = images + bend * (images.square() + 1).sqrt()
    ceiling = torch.where(random.chance(0.15), random.uniform(1.5, 5.0), math.inf)
    return images.clamp(-ceiling, ceiling) * (1 - 2 * random.chance(0.35))


def flaws(images: Tensor, strength: Tensor, random: BatchRandom) -> Tensor:
    """Add what goes wrong on any microscope: defocus, uneven light, noise, coarse grey levels."""
    size = images.shape[-1]
    images = _standardised(images)
    images = _blur(images, 0.1 + strength * random.chance(0.4) * random.uniform(0.3, 1.8), 5)
    images = images * (strength * random.uniform(0, 0.3) * random.waves(3, size)).exp()
    images = images + strength * random.chance(0.5) * random.log_uniform(0.1, 3) * random.waves(
        2, size
    )
    images = images + strength * random.chance(0.3) * random.uniform(0, 0.4) * random.waves(6, size)
    grain = _blur(random.noise(size), random.uniform(0.1, 0.9), 3)
    images = images + strength * random.chance(0.7) * random.log_uniform(0.03, 0.8) * grain
    level = random.log_uniform(0.05, 0.5)
    return torch.where(random.chance(0.2 * strength), (images / level).round() * level, images)


def _blur(images: Tensor, sigma: Tensor, radius: int) -> Tensor:
    """A Gaussian blur with its own sigma for each image."""
    places = torch.arange(-radius, radius + 1, device=images.device)
    # The floor keeps the far taps clear of denormal numbers, which are very slow on CPUs.
    taps = (-0.5 * (places / sigma) ** 2).clamp(min=-20).softmax(dim=-1)
    planes = functional.pad(images.transpose(0, 1), [radius] * 4, "reflect")
    for kernel in (taps, taps.transpose(2, 3)):
        planes = functional.conv2d(planes, kernel, groups=len(images))
    return planes.transpose(0, 1)


def _standardised(images: Tensor) -> Tensor:
    images = images - images.mean(dim=(2, 3), keepdim=True)
    return images / (images.square().mean(dim=(2, 3), keepdim=True).sqrt() + 1e-6)
