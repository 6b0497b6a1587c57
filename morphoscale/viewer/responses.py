"""Answers as JSON, as arrays, and as pictures."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from fastapi import Response
from numpy.typing import NDArray
from PIL import Image as Pillow
from pydantic_core import to_json

_ALIGNMENT = 4


def plain(content: object) -> Response:
    """JSON of arrays and NumPy's numbers too. NaN and infinity become null."""
    text = to_json(content, inf_nan_mode="null", fallback=lambda array: array.tolist())
    return Response(text, media_type="application/json")


def packet(about: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Response:
    """Arrays that the page uses without parsing them, after a JSON header and its length."""
    listed = {name: (array.dtype.name, array.size) for name, array in arrays.items()}
    header = json.dumps({"about": about, "arrays": listed}).encode()
    parts = [len(header).to_bytes(4, "little"), header, *(a.tobytes() for a in arrays.values())]
    content = b"".join(part + bytes(-len(part) % _ALIGNMENT) for part in parts)
    return Response(content, media_type="application/octet-stream")


def picture(pixels: NDArray[np.uint8] | None) -> Response:
    """A JPEG, or no content."""
    if pixels is None:
        return Response(status_code=204)
    buffer = io.BytesIO()
    Pillow.fromarray(pixels).save(buffer, "JPEG", quality=92, subsampling=0)
    return Response(buffer.getvalue(), media_type="image/jpeg")
