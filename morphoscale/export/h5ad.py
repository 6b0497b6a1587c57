"""AnnData files, for scanpy: a balanced sample of cells, and the wells' means.

They are written with h5py, since on Python 3.11 anndata would hold pandas back a major version.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from morphoscale.api.run_folder import Run
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.export.tables import annotated_cells
from morphoscale.keys import FIELD, KEY_COLUMNS, WELL, FieldKey

MOST_CELLS = 500_000
_NOT_FEATURES = (
    *("time_h", "y", "x", "drift_y", "drift_x", "dose", "umap_1", "umap_2"),
    "state_probability",
)
_CATEGORIES = ("state", "microstate", "cluster")


def write_anndata(run: Run, keys: Sequence[FieldKey], folder: Path) -> None:
    counts = run.table("frames").groupby([*WELL, "field"])["n_cells"].sum()
    quotas = balanced_quotas({key: int(counts[key]) for key in keys}, MOST_CELLS)
    carried = run.manifest.settings.get("table", {}).get("annotations", [])
    others = {*_NOT_FEATURES, *carried, *(f"source_{name}" for name in carried)}
    samples, sums, known = [], {}, {}
    for key, cells in annotated_cells(run, keys):
        features = [name for name in cells.select_dtypes("floating") if name not in others]
        samples.append(cells.iloc[draw(np.arange(len(cells)), quotas[key], key, seed=0)])
        whole = cells.loc[~cells["on_edge"], features].astype(float)
        if len(whole):
            sums[key], known[key] = whole.sum(), whole.count()
    sample = pd.concat(samples)
    plate, *rest = (sample[name].astype(str) for name in KEY_COLUMNS)
    sample.index = plate.str.cat(rest, sep="_").to_numpy()
    means = (_by_well(sums) / _by_well(known)).reindex(columns=features)
    wells = means.index.to_frame(index=False).merge(run.table("wells"), on=WELL)
    wells.index = wells["plate"] + "_" + wells["well"]
    folder.mkdir()
    embeddings = {
        "X_umap": sample[["umap_1", "umap_2"]],
        "spatial": sample[["x", "y"]],
    }
    _write(folder / "cells.h5ad", sample[features], sample.drop(columns=features), embeddings)
    _write(folder / "wells.h5ad", means, wells, {})


def _by_well(totals: dict[FieldKey, pd.Series]) -> pd.DataFrame:
    by_field = pd.DataFrame(totals.values(), pd.MultiIndex.from_tuples(totals, names=FIELD))
    return by_field.groupby(WELL).sum()


def _write(file: Path, x: pd.DataFrame, obs: pd.DataFrame, obsm: dict[str, pd.DataFrame]) -> None:
    """scanpy refuses NaN in `X`. Its column's mean stands in, which pulls a PCA nowhere."""
    finite = x.where(np.isfinite(x))
    with h5py.File(file, "w") as root:
        _tag(root, "anndata", "0.1.0")
        _write_array(root, "X", finite.fillna(finite.mean().fillna(0)).to_numpy(np.float32))
        layers = _tag(root.create_group("layers"), "dict", "0.1.0")
        _write_array(layers, "measured", x.to_numpy(np.float32))
        _write_table(root.create_group("obs"), obs)
        _write_table(root.create_group("var"), pd.DataFrame(index=x.columns))
        embeddings = _tag(root.create_group("obsm"), "dict", "0.1.0")
        for name, values in obsm.items():
            _write_array(embeddings, name, values.to_numpy())


def _write_table(group: Any, table: pd.DataFrame) -> None:
    # In HDF5, a slash in a plate map's heading would start a subgroup.
    table = table.rename(columns=lambda name: name.replace("/", "_"))
    _tag(group, "dataframe", "0.2.0")
    group.attrs["_index"] = "_index"
    group.attrs.create("column-order", table.columns.tolist(), dtype=h5py.string_dtype())
    _write_array(group, "_index", table.index.to_numpy(object))
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column) and name not in _CATEGORIES:
            _write_array(group, name, column.to_numpy())
            continue
        categorical = pd.Categorical(column)
        inner = _tag(group.create_group(name), "categorical", "0.2.0")
        inner.attrs["ordered"] = False
        _write_array(inner, "codes", categorical.codes)
        _write_array(inner, "categories", categorical.categories.astype(str).to_numpy(object))


def _write_array(group: Any, name: str, values: Any) -> None:
    is_text = values.dtype == object
    dataset = group.create_dataset(
        name, data=values, dtype=h5py.string_dtype() if is_text else None
    )
    _tag(dataset, "string-array" if is_text else "array", "0.2.0")


def _tag(node: Any, encoding: str, version: str) -> Any:
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return node
