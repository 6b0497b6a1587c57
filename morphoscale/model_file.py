"""A trained model as one safetensors file: tensors and a JSON description, nothing that runs."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from morphoscale.errors import InputError

FORMAT_VERSION = 2
"""Format 1 differs only in segmenters, whose files did not describe their architecture."""

Network = TypeVar("Network", bound=nn.Module)


def pack(state: Mapping[str, Tensor], role: str, description: dict[str, Any]) -> bytes:
    """The content of a file that `unpack` reads for the same `role`."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    described = json.dumps({"format_version": FORMAT_VERSION, **description})
    return safetensors.torch.save(tensors, {f"morphoscale_{role}": described})


def unpack(
    content: bytes,
    role: str,
    build: Callable[[dict[str, Any]], Network],
    name: str,
    advice: str,
    from_format_1: Callable[[dict[str, Any], dict[str, Tensor]], None] = lambda *_: None,
) -> Network:
    """The network that `build` makes from the file's description, with the file's weights."""
    try:
        tensors = safetensors.torch.load(content)
        # safetensors returns metadata only for a path. The header is JSON, after its 8-byte length.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        description = json.loads(header["__metadata__"][f"morphoscale_{role}"])
        if description["format_version"] == 1:
            from_format_1(description, tensors)
        elif description["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{name} has model format {description['format_version']}, and this morphoscale "
                f"reads up to {FORMAT_VERSION}. Use the version that wrote it, or train it again."
            )
        if not all(torch.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("weights are not finite")
        network = build(description)
        network.load_state_dict(tensors)
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name} is damaged, or is another kind of file. {advice}") from error
    return network.eval()
