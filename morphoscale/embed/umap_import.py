"""A quick first import of umap-learn, for processes that use it only to fit our maps."""

import importlib
import threading
from collections.abc import Callable
from typing import Any

_ONE_AT_A_TIME = threading.Lock()


def import_umap() -> None:
    """Import it without compiling the kernels that our fit never calls.

    A Numba kernel that declares a signature is compiled on import. After a fresh install that
    takes a minute, nearly all of it for the neighbour search and the parallel optimisers. Here
    those lose their signatures, and so wait for a first call.
    """
    import numba
    from numba.core.typing.templates import Signature

    def njit(*arguments: Any, **options: Any) -> Any:
        def decorate(function: Callable[..., Any]) -> Any:
            unused = _is_unused(function.__module__, options.get("parallel", False))
            return eager(*(() if unused else arguments), **options)(function)

        declares = arguments and isinstance(arguments[0], str | list | Signature)
        return decorate if declares else eager(*arguments, **options)

    with _ONE_AT_A_TIME:
        eager, numba.njit = numba.njit, njit
        try:
            importlib.import_module("umap")
        finally:
            numba.njit = eager


def _is_unused(module: str, parallel: bool) -> bool:
    never_called = module.startswith(("pynndescent.", "umap.label_prop"))
    return never_called or (module == "umap.layouts" and parallel)
