"""Simulated cells with their real features: filmed, then measured within the true masks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from morphoscale.embed.snippets import Cells
from morphoscale.features.frame import measure_frame
from morphoscale.features.names import FEATURES
from morphoscale.features.scale import FeatureScale, calibrate_features
from morphoscale.features.settings import FeatureSettings
from morphoscale.keys import FieldKey
from morphoscale.simulate.culture import truth_table
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.links import LINK_COLUMNS, previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.names import MOTION

LAGS = dict.fromkeys(FEATURES, 0) | MOTION


def measured_tables(spec: ScreenSpec, wells: Sequence[Well]) -> dict[FieldKey, pd.DataFrame]:
    """The cell table of each well's first field, with true links and the drift removed."""
    first = next(iter(film(spec, wells[0], 1)))
    scale = calibrate_features([first.image], [first.labels])
    return {FieldKey("1", well.name, 1): _measure(spec, well, scale) for well in wells}


def as_cells(key: FieldKey, table: pd.DataFrame) -> Cells:
    """With the columns of `LAGS` as values."""
    previous = previous_rows(table)
    motion = motion_features(table[["y", "x"]].to_numpy(), previous, table["frame"].to_numpy())
    values = table.assign(**motion)[list(LAGS)].to_numpy(np.float32)
    return Cells(key, values, previous, ~table["on_edge"].to_numpy())


def _measure(spec: ScreenSpec, well: Well, scale: FeatureScale) -> pd.DataFrame:
    frames, tables = list(film(spec, well, 1)), []
    for number, frame in enumerate(frames):
        table = pd.DataFrame(measure_frame(frame.image, frame.labels, scale, FeatureSettings()))
        table[["y", "x"]] += frame.truth.drift
        tables.append(table.assign(frame=number))
    links = truth_table([frame.truth for frame in frames])[list(LINK_COLUMNS)]
    return pd.concat(tables).merge(links, on=["frame", "label"])
