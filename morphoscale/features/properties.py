"""The user's own features, as functions in the manner of scikit-image's `extra_properties`."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Bools, Floats, Image, Labels
from morphoscale.errors import InputError
from morphoscale.features.names import FEATURES
from morphoscale.features.runs import find_cells
from morphoscale.functions import function_name
from morphoscale.keys import OTHER_COLUMNS
from morphoscale.track.names import MOTION

Property = Callable[..., Any]
"""Takes a cell's mask, or its mask and its image, both cut to its box. Gives one number or more."""


@dataclass(frozen=True)
class Properties:
    functions: tuple[Property, ...] = ()
    columns: tuple[str, ...] = ()
    """A function's name; followed by -0, -1 and so on if it gives several numbers."""

    @classmethod
    def of(cls, functions: Sequence[Property], dtype: Any) -> Self:
        """Try each function on a made-up cell in an image of this type, to learn its columns."""
        mask = np.hypot(*np.mgrid[-15:16, -15:16]) <= 15
        image = np.random.default_rng(0).integers(1, 100, mask.shape).astype(dtype) * mask
        columns: list[str] = []
        for function in functions:
            name = function_name(function)
            try:
                # A copy, as the workers will get, so that the trial leaves the original as it is.
                copy = cloudpickle.loads(cloudpickle.dumps(function))
                shape = np.asarray(_caller(copy)(mask, image), float).shape
            except Exception as error:
                raise InputError(
                    f"extra_properties: {name} fails on a round cell ({error!r}). It must take a "
                    "cell's mask, or its mask and image, and give a number or several."
                ) from error
            columns += ["-".join([name, *map(str, index)]) for index in np.ndindex(shape)]
        taken = [*OTHER_COLUMNS, *FEATURES, *MOTION, *columns]
        if twice := [name for name in columns if taken.count(name) > 1]:
            raise InputError(f'extra_properties: "{twice[0]}" is a column already. Rename it.')
        return cls(tuple(functions), tuple(columns))

    def measure(self, image: Image, labels: Labels) -> dict[str, NDArray[Any]]:
        """`label` and the `columns`, as float32. The image is 0 outside the mask, as in skimage."""
        cells, callers = find_cells(np.asarray(labels, np.uint32)), map(_caller, self.functions)
        calls = list(callers)
        table: Floats = np.empty((len(self.columns), len(cells.label)), np.float32)
        for row, (top, bottom, left, right) in enumerate(cells.box):
            mask = labels[top:bottom, left:right] == cells.label[row]
            inside = image[top:bottom, left:right] * mask
            table[:, row] = np.concatenate([np.ravel(call(mask, inside)) for call in calls])
        table[np.isinf(table)] = np.nan
        return {"label": cells.label, **dict(zip(self.columns, table, strict=True))}


def _caller(function: Property) -> Callable[[Bools, Image], Any]:
    parameters = inspect.signature(function).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return (lambda mask, _: function(mask)) if len(required) == 1 else function
