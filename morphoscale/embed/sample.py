"""Seeded samples that are balanced over wells, whatever the order in which fields are visited."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from morphoscale.arrays import Ints
from morphoscale.keys import FieldKey


def balanced_quotas(counts: Mapping[FieldKey, int], total: int) -> dict[FieldKey, int]:
    """How many of each field's `counts` to draw, `total` at most.

    Wells get equal shares, and so do the fields of a well. What a small one cannot fill goes to
    the others.
    """
    wells: dict[tuple[str, str], list[FieldKey]] = defaultdict(list)
    for key in sorted(counts):
        wells[key.plate, key.well].append(key)
    sizes = [sum(counts[key] for key in keys) for keys in wells.values()]
    quotas: dict[FieldKey, int] = {}
    for keys, share in zip(wells.values(), _share_out(sizes, total), strict=True):
        quotas.update(zip(keys, _share_out([counts[key] for key in keys], share), strict=True))
    return quotas


def _share_out(sizes: list[int], total: int) -> list[int]:
    shares = [0] * len(sizes)
    for served, index in enumerate(np.argsort(sizes, kind="stable")):
        shares[index] = min(sizes[index], total // (len(sizes) - served))
        total -= shares[index]
    return shares


def field_generator(key: FieldKey, seed: int) -> np.random.Generator:
    """Random numbers that depend on the field and the seed alone."""
    digest = hashlib.sha256(f"{key}, seed {seed}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def draw(rows: Ints, quota: int, key: FieldKey, seed: int) -> Ints:
    """Up to `quota` of a field's `rows`, in order."""
    return np.sort(field_generator(key, seed).choice(rows, min(quota, len(rows)), replace=False))
