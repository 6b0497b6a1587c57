"""Random views of training tiles, made on the device that trains."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from morphoscale.segment.examples import FLOWS, IMAGE, TILE_PX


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
        return functional.interpolate(self.noise(knots), size, mode="bicubic")


def random_views(tiles: Tensor, size: int, zoom: float, random: BatchRandom) -> Tensor:
    """Turn, mirror, stretch and crop each tile, zooming in or out by up to `zoom`."""
    angle = random.uniform(0, 2 * math.pi)
    # Half the views stay square to the pixels, as the frames that the network will meet are.
    angle = torch.where(random.chance(0.5), angle, (angle / (math.pi / 2)).floor() * (math.pi / 2))
    reach = size / TILE_PX * zoom ** (random.uniform(-1, 1) + random.uniform(-1, 1)).clamp(-1, 1)
    stretch = random.log_uniform(0.87, 1.15)
    along_x, along_y = reach * stretch * (1 - 2 * random.chance(0.5)), reach / stretch
    xx, xy = along_x * angle.cos(), -along_y * angle.sin()
    yx, yy = along_x * angle.sin(), along_y * angle.cos()
    shift_x, shift_y = (random.uniform(-1, 1) * (1.1 - reach).clamp(min=0.1) for _ in "xy")
    to_tile = torch.cat([xx, xy, shift_x, yx, yy, shift_y], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(to_tile, [len(tiles), 1, size, size], align_corners=False)
    views = functional.grid_sample(tiles, grid, align_corners=False)
    views[:, IMAGE] = functional.grid_sample(
        tiles[:, IMAGE], grid, "bicubic", "reflection", align_corners=False
    )
    if views[:, FLOWS].numel():
        flow_y, flow_x = views[:, FLOWS].split(1, dim=1)
        views[:, FLOWS] = torch.cat([xy * flow_x + yy * flow_y, xx * flow_x + yx * flow_y], 1)
        views[:, FLOWS] /= reach
    return views


def other_optics(images: Tensor, random: BatchRandom) -> Tensor:
    """Imitate other microscopes: polarity, relief as in DIC, halos, and the response curve."""
    images = images - images.mean(dim=(2, 3), keepdim=True)
    images = images / (images.std(dim=(2, 3), keepdim=True) + 1e-6)
    soft = _blur(images, random.uniform(0.7, 2.0))
    slope_y, slope_x = torch.gradient(soft, dim=(2, 3))
    shear = random.uniform(0, 2 * math.pi)
    relief = 3 * (shear.cos() * slope_x + shear.sin() * slope_y) + random.uniform(0, 0.6) * images
    images = torch.where(random.chance(0.12), relief, images)
    halo = random.chance(0.35) * random.uniform(-1.0, 1.5)
    images = images + halo * _blur(images, random.uniform(1.5, 5.0))
    bend = random.chance(0.5) * random.uniform(-0.6, 0.6)
    images = images + bend * (images.square() + 1).sqrt()
    ceiling = torch.where(random.chance(0.15), random.uniform(1.5, 5.0), math.inf)
    return images.clamp(-ceiling, ceiling) * (1 - 2 * random.chance(0.35))


def flaws(images: Tensor, strength: Tensor, random: BatchRandom) -> Tensor:
    """Add what goes wrong on any microscope: defocus, uneven light, noise, coarse grey levels."""
    size = images.shape[-1]
    spread = images.std(dim=(2, 3), keepdim=True) + 1e-6
    images = (images - images.mean(dim=(2, 3), keepdim=True)) / spread
    images = _blur(images, 0.1 + strength * random.chance(0.4) * random.uniform(0.3, 1.8))
    images = images * (strength * random.uniform(0, 0.3) * random.waves(3, size)).exp()
    images = images + strength * random.chance(0.5) * random.log_uniform(0.1, 3) * random.waves(
        2, size
    )
    images = images + strength * random.chance(0.3) * random.uniform(0, 0.4) * random.waves(6, size)
    grain = _blur(random.noise(size), random.uniform(0.1, 0.9))
    images = images + strength * random.chance(0.7) * random.log_uniform(0.03, 0.8) * grain
    level = random.log_uniform(0.05, 0.5)
    return torch.where(random.chance(0.2 * strength), (images / level).round() * level, images)


def _blur(images: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian blur with its own sigma for each square image, as two matrix products."""
    places = torch.arange(images.shape[-1], device=images.device)
    # The floor keeps the far taps clear of denormal numbers, which are very slow on CPUs.
    taps = (-0.5 * ((places[:, None] - places) / sigma) ** 2).clamp(min=-20).softmax(dim=-1)
    return taps @ images @ taps.transpose(2, 3)
