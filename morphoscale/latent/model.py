"""The two VAEs together, with the scale that their crops were cut by."""

from typing import Any

import numpy as np
from torch import nn

from morphoscale.arrays import Floats
from morphoscale.latent.crops import Crops, CropScale
from morphoscale.latent.names import Size
from morphoscale.latent.vae import Vae
from morphoscale.model_file import pack, unpack

_ROLE = "codes"


class CodeModel(nn.Module):
    def __init__(self, scale: CropScale, size: Size, seed: int = 0) -> None:
        super().__init__()
        self.scale, self.size = scale, size
        self.mask, self.texture = Vae("mask", size, seed), Vae("texture", size, seed)

    def encode(self, crops: Crops) -> Floats:
        """Each cell's mask code, followed by its texture code: the columns of `code_names`."""
        return np.hstack([self.mask.encode(crops.mask), self.texture.encode(crops.texture)])

    def to_bytes(self) -> bytes:
        return pack(
            self.state_dict(),
            _ROLE,
            {"size": self.size, "ruler": self.scale.model_dump(mode="json")},
        )

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "The model") -> "CodeModel":
        def build(description: dict[str, Any]) -> CodeModel:
            return cls(CropScale.model_validate(description["ruler"]), description["size"])

        advice = "Give latent.model the file model/latent.safetensors of a run that has codes."
        return unpack(content, _ROLE, build, name, advice)
