"""Fits that owe nothing to each other, side by side. Their time goes to kernels free of the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from morphoscale.dynamics.hmm.lineages import Lineages

Result = TypeVar("Result")

FEWEST_CELLS = 4000
"""With fewer, the threads would mostly wait for each other."""


def fit_each(
    cells: Lineages, fit: Callable[..., Result], *arguments: Iterable[Any]
) -> list[Result]:
    """`map`, for work on about as many `cells`."""
    if len(cells.parent) < FEWEST_CELLS:
        return list(map(fit, *arguments))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(fit, *arguments))
