"""Tables of tracked cells, for people who bring their own tracker."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from morphoscale.design.wells import plate_order
from morphoscale.errors import InputError
from morphoscale.keys import KEY_COLUMNS, FieldKey
from morphoscale.paths import absolute, suffix_of
from morphoscale.sources.images.stored_image import MAX_FRAMES
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import BLANKS, parse_numbers, tidy
from morphoscale.sources.tracks.columns import Loaded, load_csv, load_parquet
from morphoscale.sources.tracks.places import PLACE_COLUMNS, read_places
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.sources.tracks.trackmate import load_trackmate
from morphoscale.store.digest import digest
from morphoscale.wording import counted, some

_LOADERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), load_csv),
    **dict.fromkeys((".parquet", ".pq"), load_parquet),
    ".xml": load_trackmate,
}
_COLUMNS = ("frame", "label", "y", "x", "parent_frame", "parent_label", "track_id", "source_track")


@dataclass(frozen=True)
class TrackTable:
    """A tracked table in the form that tracking leaves."""

    fields: dict[FieldKey, pd.DataFrame]
    """frame, label, y, x, parent_frame, parent_label, track_id, source_track and the features,
    sorted by frame and label. A blank feature is NaN."""
    features: tuple[str, ...]
    plate_map: pd.DataFrame | None
    """As `read_plate_map` gives it, if the table has conditions."""
    times_h: dict[str, tuple[float, ...]]
    pixel_size_um: float | None
    interval_min: float | None
    notes: tuple[str, ...]

    @cached_property
    def stamps(self) -> dict[FieldKey, str]:
        """A digest of each field's content."""
        return {key: digest(cells) for key, cells in self.fields.items()}


def is_track_table(path: str) -> bool:
    return _suffix(path) in _LOADERS


def read_tracks(
    path: str, table_settings: TableSettings, input_settings: InputSettings
) -> TrackTable:
    """Read CSV (or `.csv.gz`), Parquet or TrackMate XML. The order of the rows does not matter."""
    path = absolute(path)
    if clashes := set(table_settings.features) & {*KEY_COLUMNS, *_COLUMNS, "time_h", "condition"}:
        raise InputError(
            f"table.features names {some(sorted(clashes))}, which cannot be a feature."
        )
    loaded = _LOADERS[_suffix(path)](path, table_settings)
    cells, notes = _with_numbers(path, loaded, input_settings.decimal)
    keys, plate_map, place_notes = _add_fields(path, cells, loaded, input_settings)
    cells = _number_tracks(cells, loaded.where)
    notes += place_notes + _link(cells, loaded.where)
    features = {
        name: _numbers(loaded, values, input_settings.decimal, name).astype(np.float32)
        for name, values in loaded.features.items()
    }
    table = cells.sort_values(["site", "frame", "label"]).assign(**features)
    fields = {
        keys[site]: rows[[*_COLUMNS, *features]].reset_index(drop=True)
        for site, rows in table.groupby("site")
    }
    interval = input_settings.interval_min or loaded.interval_min
    size = input_settings.pixel_size_um or loaded.pixel_size_um
    if interval is None:
        notes.append("No interval in the table, so time is in frames. Give one with --interval.")
    if size is None:
        notes.append("Lengths are in the table's own unit. Give its size with --pixel-size.")
    times_h = _times(fields, interval)
    return TrackTable(fields, tuple(features), plate_map, times_h, size, interval, tuple(notes))


def _suffix(path: str) -> str:
    return suffix_of(str(path).lower().removesuffix(".gz"))


def _numbers(loaded: Loaded, values: pd.Series, decimal: str | None, name: str) -> pd.Series:
    def where(index: int) -> str:
        return f"{loaded.where(index)}, column {name}"

    if not pd.api.types.is_numeric_dtype(values):
        values = parse_numbers(values, decimal or loaded.decimal, loaded.semicolons, where)
    if (huge := values.abs() > np.finfo(np.float32).max).any():
        raise InputError(f"{where(huge.idxmax())}: {values[huge.idxmax()]} is not a usable number.")
    return values


def _with_numbers(path: str, loaded: Loaded, decimal: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The rows that have a position, with frame, x and y as numbers and no blank identifier."""
    numbers = {n: _numbers(loaded, loaded.cells[n], decimal, n) for n in ("frame", "x", "y")}
    cells, notes = loaded.cells.assign(**numbers), list(loaded.notes)
    if (lost := cells["x"].isna() | cells["y"].isna()).any():
        notes.append(
            f"{counted(lost.sum(), 'row')} without a position became gaps in their tracks."
        )
        cells = cells[~lost]
    if cells.empty:
        raise InputError(f"{path} has no rows with a position.")
    frames = cells["frame"]
    if (bad := ~frames.between(0, MAX_FRAMES - 1) | (frames % 1 != 0)).any():
        raise InputError(
            f'{loaded.where(bad.idxmax())}: the frame is "{loaded.cells["frame"][bad.idxmax()]}". '
            f"Frames are whole numbers from 0 to {MAX_FRAMES - 1:,}."
        )
    for name in cells.columns.intersection(["track", "plate", "well", "field"]):
        if (blank := cells[name] == "").any():
            raise InputError(
                f"{loaded.where(blank.idxmax())}: the {name} is blank. Fill it in on every row."
            )
        # Whole numbers that passed through floats are saved as 3.0.
        if cells[name].str.endswith(".0").all():
            cells = cells.assign(**{name: cells[name].str.removesuffix(".0")})
    frames = frames.astype(np.int32)
    if (step := int(np.gcd.reduce(frames.unique() - frames.min()))) > 1 and frames.nunique() > 2:
        notes.append(f"The table's frames rise in steps of {step}, so each step is one frame here.")
        frames //= step
    return cells.assign(frame=frames), notes


def _add_fields(
    path: str, cells: pd.DataFrame, loaded: Loaded, settings: InputSettings
) -> tuple[list[FieldKey], pd.DataFrame | None, list[str]]:
    """Add the column `site`, each row's place in the list of fields that is returned."""
    columns = [name for name in PLACE_COLUMNS if name in cells]
    place = cells.groupby(columns or np.zeros(len(cells)), sort=False).ngroup()
    places, plate_map, notes = read_places(
        path, cells.loc[~place.duplicated(), columns].map(tidy), loaded, settings
    )
    of_place = [FieldKey(*row) for row in places.itertuples(index=False)]
    sites = {key: site for site, key in enumerate(sorted(set(of_place), key=plate_order))}
    cells["site"] = np.array([sites[key] for key in of_place])[place]
    return list(sites), plate_map, notes


def _number_tracks(cells: pd.DataFrame, where: Callable[[int], str]) -> pd.DataFrame:
    """Sort by field, track and frame, and add `track_id` and `label`, both counted from 1."""
    codes, names = pd.factorize(cells["track"])
    # Shorter first, so that track 9 comes before track 10.
    rank = np.argsort(np.lexsort((names.to_numpy(), names.str.len())))[codes]
    order = np.lexsort((cells["frame"], rank, cells["site"]))
    cells, rank = cells.iloc[order], rank[order]
    first = np.r_[True, (np.diff(rank) != 0) | (np.diff(cells["site"]) != 0)]
    if len(twice := np.flatnonzero(~first[1:] & (np.diff(cells["frame"]) == 0))):
        one, other = cells.index[twice[0]], cells.index[twice[0] + 1]
        raise InputError(
            f'{where(other)}: track "{cells["track"][other]}" appears twice in frame '
            f"{cells['frame'][other]}; see also {where(one).rpartition(', ')[2]}. If these are two "
            "movies, name the column that parts them, as in --set table.columns.plate=NAME."
        )
    cells = cells.assign(first=first, source_track=cells.get("source_track", cells["track"]))
    return cells.assign(
        track_id=cells.groupby("site")["first"].cumsum().astype(np.int64),
        label=(cells.groupby(["site", "frame"]).cumcount() + 1).astype(np.uint32),
    )


def _link(cells: pd.DataFrame, where: Callable[[int], str]) -> list[str]:
    """Add each cell's parent: the row before it in its track, or else its mother's last cell."""
    parent_row = np.where(cells["first"], -1, np.arange(len(cells)) - 1)
    notes: list[str] = []
    if "parent" in cells:
        daughters, notes = _mothers(cells.assign(row=np.arange(len(cells))), where)
        parent_row[daughters["row"]] = daughters["mother_row"]
    for name, dtype, none in (("frame", np.int32, -1), ("label", np.uint32, 0)):
        values = cells[name].to_numpy()[parent_row]
        cells[f"parent_{name}"] = np.where(parent_row < 0, none, values).astype(dtype)
    return notes


def _mothers(cells: pd.DataFrame, where: Callable[[int], str]) -> tuple[pd.DataFrame, list[str]]:
    """The first `row` of each daughter track, and the `mother_row` just before it in time."""
    starts = cells.loc[cells["first"], ["site", "frame", "track", "parent", "row"]]
    # A column of whole numbers with blanks in it is saved as 3.0.
    starts["parent"] = starts["parent"].mask(
        ~starts["parent"].isin(starts["track"]), starts["parent"].str.removesuffix(".0")
    )
    named = ~starts["parent"].str.lower().isin([*BLANKS, "-1"])
    mothers = cells[["site", "frame", "track", "row"]]
    found = pd.merge_asof(
        starts[named].sort_values("frame"),
        mothers.set_axis(["site", "frame", "parent", "mother_row"], axis=1).sort_values("frame"),
        on="frame",
        by=["site", "parent"],
        allow_exact_matches=False,
    )
    # 0 means "none" unless every track that names it could be a daughter of track 0.
    if found.loc[found["parent"] == "0", "mother_row"].isna().any():
        found = found[found["parent"] != "0"]
    found = found[found["parent"] != found["track"]]
    orphans = found[found["mother_row"].isna()]
    later = orphans.merge(starts, left_on=["site", "parent"], right_on=["site", "track"])
    if len(later):
        raise InputError(
            f'{where(cells.index[later["row_x"][0]])}: track "{later["track_x"][0]}" starts no '
            f'later than its parent "{later["parent_x"][0]}". The parent is the id of the track '
            "that divided."
        )
    note = (
        f"{counted(len(orphans), 'track')} name a parent that is not in the table, and start "
        f"without one: {some(orphans['track'])}."
    )
    return found.dropna().astype({"mother_row": int}), [note] if len(orphans) else []


def _times(
    fields: dict[FieldKey, pd.DataFrame], interval_min: float | None
) -> dict[str, tuple[float, ...]]:
    lengths: dict[str, int] = {}
    for key, cells in fields.items():
        lengths[key.plate] = max(lengths.get(key.plate, 0), int(cells["frame"].iloc[-1]) + 1)
    step = math.nan if interval_min is None else interval_min / 60
    return {plate: tuple(frame * step for frame in range(n)) for plate, n in lengths.items()}
