"""Settings of the `encode` stage."""

from typing import Literal

from pydantic import Field

from morphoscale.latent.names import Size
from morphoscale.section import Section

Texture = Literal["calibrated", "per_crop"]


class TrainingSettings(Section):
    """What decides the trained VAEs."""

    size: Size = "small"
    """`small` trains on a CPU in minutes. `paper` has UPSIDE's layers, and needs a GPU."""
    steps: int | None = Field(None, ge=1, le=1_000_000)
    """The most training steps for each VAE. By default 1,500, or 100,000 at the paper's size."""
    sample_size: int = Field(10_000, ge=20, le=100_000)
    """Cells to train on, drawn evenly from the wells."""
    window_px: float | None = Field(None, ge=8, le=2048)
    """The side of a crop in the image. By default, enough for all but the longest 5% of cells."""
    texture: Texture = "calibrated"
    """The unit of contrast: the run's calibrated one, or as in the paper each crop's own spread."""


class LatentSettings(TrainingSettings):
    """Learned codes of shape and texture, and dead-cell flags."""

    enabled: bool = False
    """Give every cell its codes. Naming them in `embed.features` also does."""
    model: str | None = None
    """An earlier run's `model/latent.safetensors`, to use instead of training."""
    dead_model: str | None = None
    """A live/dead classifier from `morphoscale train`. It needs no codes."""
    omega: float | None = Field(None, ge=0, le=1)
    """The weight of shape against texture. By default 0.5, or the best for the known `types`."""
    types: str | None = None
    """The plate map's column that holds known cell types, such as `condition`."""
