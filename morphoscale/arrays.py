"""Names for the kinds of array that packages pass to each other, and how kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Image: TypeAlias = NDArray[Any]
"""One (y, x) plane as the camera gave it: 8-bit, 16-bit or float."""

Pixels: TypeAlias = NDArray[np.uint8]
"""(cells, y, x) crops, as bytes."""

Labels: TypeAlias = NDArray[np.uint32]
"""One (y, x) label image. 0 is background; labels need not be consecutive or small."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, and on one thread.

    Dask supplies the parallelism. Numba's own can abort a process that calls it from two threads.
    """
    return _compiled(function)


def fast_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorise. NaN keeps its meaning."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compiled(function: Function, **options: Any) -> Function:
    import numba

    # No kernel is called from C, and a wrapper for that would add to the time spent compiling.
    options |= {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
