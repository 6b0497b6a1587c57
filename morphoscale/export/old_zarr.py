"""One field as an OME-Zarr 0.4 image with its labels, for viewers that cannot read 0.5."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask.array as da
import zarr

from morphoscale.api.run_folder import Run
from morphoscale.export.pixels import stored_field
from morphoscale.keys import FieldKey
from morphoscale.store import ome

_VERSION = {"version": "0.4"}


def write_ome_zarr_04(run: Run, key: FieldKey, folder: Path) -> None:
    where: dict[str, Any] = key._asdict()
    labels = run.labels(**where)
    layout = stored_field(run, key).layout
    multiscales = {"multiscales": [scale | _VERSION for scale in ome.multiscales(layout)]}
    shown = ome.channels(dict(zip(layout.channels, layout.dtypes, strict=True)))
    image = zarr.create_group(folder, zarr_format=2, attributes=multiscales | {"omero": shown})
    _write(image, [run.movie(**where, channel=name) for name in layout.channels])
    listing = image.create_group("labels", attributes={"labels": [ome.LABELS]})
    _write(
        listing.create_group(ome.LABELS, attributes=multiscales | {"image-label": _VERSION}),
        [labels],
    )


def _write(group: zarr.Group, channels: Sequence[da.Array]) -> None:
    movie = da.stack(channels, axis=1)
    array = group.create_array(
        "0",
        shape=movie.shape,
        dtype=movie.dtype,
        chunks=movie.chunksize,
        chunk_key_encoding={"name": "v2", "separator": "/"},
    )
    da.store(movie, array, lock=False)  # type: ignore[arg-type]
