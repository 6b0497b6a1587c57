"""Fitted models as named plain arrays, which an .npz file can hold without pickles."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_origin

import numpy as np

FORMAT_VERSION = 1
"""Raise it when a model's arrays, or what is done with them, change."""

Model = TypeVar("Model")


def to_arrays(model: object) -> dict[str, Any]:
    """An array for each attribute of a dataclass, under names such as "scaling.weights"."""
    return _flatten(model, "")


def from_arrays(kind: type[Model], arrays: Mapping[str, Any]) -> Model:
    model: Model = _build(kind, arrays, "")
    return model


def _flatten(value: Any, name: str) -> dict[str, Any]:
    if not is_dataclass(value):
        return {name.removesuffix("."): np.asarray(value)}
    parts = (_flatten(getattr(value, part.name), f"{name}{part.name}.") for part in fields(value))
    return {key: array for part in parts for key, array in part.items()}


def _build(kind: Any, arrays: Mapping[str, Any], name: str) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_build(part.type, arrays, f"{name}{part.name}.") for part in fields(kind)))
    array = arrays[name.removesuffix(".")]
    if get_origin(kind) is tuple:
        return tuple(array.tolist())
    return array.item() if array.ndim == 0 else array
