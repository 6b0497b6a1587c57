"""OME-Zarr 0.5 metadata for a plate, its wells, and each field's image and labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from morphoscale.keys import FieldKey
from morphoscale.store.layout import Layout
from morphoscale.store.location import Location

LABELS = "cells"


def split_well(well: str) -> tuple[str, str]:
    """The row and the column of a well: "B" and "02"."""
    row = well.rstrip("0123456789")
    return row, well[len(row) :]


def write_plate(plate: Location, name: str, keys: Iterable[FieldKey]) -> None:
    fields: dict[tuple[str, str], list[int]] = defaultdict(list)
    for key in sorted(keys):
        fields[split_well(key.well)].append(key.field)
    rows = sorted({row for row, _ in fields}, key=lambda row: (len(row), row))
    columns = sorted({column for _, column in fields}, key=int)
    for row in rows:
        _write_group(plate / row)
    for (row, column), numbers in fields.items():
        _write_group(plate / row / column, well={"images": [{"path": str(n)} for n in numbers]})
    wells = [
        {"path": f"{row}/{col}", "rowIndex": rows.index(row), "columnIndex": columns.index(col)}
        for row, col in fields
    ]
    _write_group(
        plate,
        plate={
            "name": name,
            "rows": [{"name": row} for row in rows],
            "columns": [{"name": column} for column in columns],
            "wells": wells,
            "field_count": max(map(len, fields.values())),
        },
    )


def write_image(field: Location, layout: Layout, dtypes: Mapping[str, str]) -> None:
    """Describe a field's image, given each channel's type."""
    _write_group(field, multiscales=multiscales(layout), omero=channels(dtypes))


def channels(dtypes: Mapping[str, str]) -> dict[str, Any]:
    shown = [
        {"label": name, "color": "FFFFFF", "window": _window(dtype)}
        for name, dtype in dtypes.items()
    ]
    return {"channels": shown}


def write_labels(field: Location, layout: Layout) -> None:
    _write_group(field / "labels", labels=[LABELS])
    source = {"image-label": {"source": {"image": "../../"}}}
    _write_group(field / "labels" / LABELS, multiscales=multiscales(layout), **source)


def _window(dtype: str) -> dict[str, int]:
    """The contrast range that a viewer starts with."""
    top = np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1
    return {"min": 0, "max": top, "start": 0, "end": top}


def multiscales(layout: Layout) -> list[dict[str, Any]]:
    minutes = {"unit": "minute"} if layout.interval_min else {}
    microns = {"unit": "micrometer"} if layout.pixel_size_um else {}
    pixel = layout.pixel_size_um or 1.0
    scale = {"type": "scale", "scale": [layout.interval_min or 1.0, 1.0, pixel, pixel]}
    axes = [
        {"name": "t", "type": "time", **minutes},
        {"name": "c", "type": "channel"},
        {"name": "y", "type": "space", **microns},
        {"name": "x", "type": "space", **microns},
    ]
    return [{"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": [scale]}]}]


def _write_group(group: Location, **ome: Any) -> None:
    attributes = {"ome": {"version": "0.5", **ome}} if ome else {}
    content = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    (group / "zarr.json").write_json(content, sync=False)
