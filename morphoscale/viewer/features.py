"""The columns by which cells can be coloured and plotted, in words and real units."""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.errors import InputError
from morphoscale.features import names as appearance
from morphoscale.readouts.catalogue import MARKER, in_words
from morphoscale.readouts.tracks import averaged_columns
from morphoscale.readouts.units import Units
from morphoscale.track import names as motion
from morphoscale.viewer.open_field import OpenField

MAP = ("umap_1", "umap_2")
_TITLES = {
    "area_px": "area",
    "step_px": "step since the frame before",
    "sqrt_net_step": "square root of the distance gained over two frames",
    "link_probability": "chance that the link is right",
    "state_probability": "chance that the state is right",
    "umap_1": "UMAP 1",
    "umap_2": "UMAP 2",
}
_LENGTHS = {"area_px": 2, "step_px": 1} | {n: 1 for n in appearance.FEATURES if n.endswith("_px")}
"""The power of length in each column that is in pixels."""
_NUMBERED = ("zernike_", "boundary_", "contact_")


class Feature(NamedTuple):
    name: str
    title: str
    """With its unit."""
    factor: float
    """From the stored value to that unit."""


def features_of(field: OpenField) -> dict[str, Feature]:
    """The everyday ones first."""
    stored = field.types
    first = [name for name in ("area_px", "step_px") if name in stored]
    if not field.layout.channels and "area_px" in first and field.cells["area_px"].isna().all():
        first.remove("area_px")
    names = [name for name in averaged_columns(stored) if name not in ("area_px", "sqrt_step")]
    names.sort(key=lambda name: (name.startswith(_NUMBERED), name in motion.MOTION))
    last = [name for name in ("link_probability", "state_probability", *MAP) if name in stored]
    return {name: _feature(name, field.units) for name in (*first, *names, *last)}


def feature(field: OpenField, name: str) -> Feature:
    if not (found := features_of(field).get(name)):
        raise InputError(f'{field.key} has no feature "{name}".')
    return found


def values_of(field: OpenField, name: str) -> Floats:
    """For each of the field's cells, in the unit of the feature's title."""
    return np.asarray(field.column(name) * np.float32(_feature(name, field.units).factor))


def usual_range(values: Floats) -> tuple[float, float]:
    """All but the outermost few."""
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [2, 98]) if len(known) else (0, 1)
    return float(low), float(high if high > low else low + 1)


def _feature(name: str, units: Units) -> Feature:
    if name in _TITLES:
        title = _TITLES[name]
    elif name in motion.MOTION:
        title = motion.describe(name)
    else:
        title = in_words(name) if name.startswith(MARKER) else appearance.describe(name)
    if name.startswith(_NUMBERED) and title != name:
        title = f"{title} [{name}]"
    if power := _LENGTHS.get(name, 0):
        title = f"{title} ({units.name(power)})"
    return Feature(name, title, units.factor(power))
