"""Where and when a picture is from."""

import pandas as pd

from morphoscale.keys import FIELD, FieldKey
from morphoscale.report.data import ALL, ReportData


def key_of(cells: pd.DataFrame) -> FieldKey:
    plate, well, field = cells[FIELD].iloc[0]
    return FieldKey(plate, well, int(field))


class Captions:
    def __init__(self, data: ReportData) -> None:
        self._data, wells = data, data.wells
        self._hours = data.table("frames").set_index([*FIELD, "frame"])["time_h"]
        self._names = {
            (well.plate, well.well): short if well.name == ALL else f"{well.name}, {short}"
            for short, well in zip(data.well_names(wells), wells.itertuples(), strict=True)
        }

    def well(self, key: FieldKey) -> str:
        return self._names[key[:2]]

    def place(self, key: FieldKey) -> str:
        return f"{self.well(key)} field {key.field}"

    def moment(self, key: FieldKey, frame: int) -> str:
        hours = self._hours[(*key, frame)]
        return f"frame {frame}" + (f" ({hours:.4g} h)" if pd.notna(hours) else "")

    def strip(self, cells: pd.DataFrame) -> str:
        first, last = cells["frame"].iloc[[0, -1]]
        frames = f"frame {last}" if first == last else f"frames {first} to {last}"
        return f"{self.place(key_of(cells))}, {frames}"
