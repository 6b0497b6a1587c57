"""The first lines of the account of an input: what it was read as, and its conditions."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from morphoscale.keys import FieldKey
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.images.planes import size_text
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.wording import counted, some


def summary(
    source: Inventory | TrackTable, fields: Sequence[FieldKey], wells: pd.DataFrame | None
) -> list[str]:
    """`wells` is None where nothing gives conditions."""
    frames = max(map(len, source.times_h.values()), default=0)
    sizes = [
        counted(len({key.plate for key in fields}), "plate"),
        counted(len({key[:2] for key in fields}), "well"),
        counted(len(fields), "field"),
        counted(frames, "frame")
        + (f" at {source.interval_min:.4g} min" if source.interval_min else ""),
        *([f"{source.pixel_size_um:.4g} um a pixel"] if source.pixel_size_um else []),
    ]
    layout, content = _of_images(source) if isinstance(source, Inventory) else _of_tracks(source)
    lines = [f"Read as {layout}: {', '.join(sizes)}.", content]
    return lines if wells is None else [*lines, _conditions(wells)]


def _of_images(inventory: Inventory) -> tuple[str, str]:
    counts = Counter[str]()
    for movie in inventory.movies.values():
        counts.update({channel: len(planes) for channel, planes in movie.planes.items()})
    channels = (
        f"{name} ({'label-free, ' * (name == inventory.channel)}{counted(counts[name], 'image')})"
        for name in inventory.channels
    )
    kinds = dict.fromkeys(f"{size_text(m.shape)} {m.dtype}" for m in inventory.movies.values())
    return inventory.layout, f"Channels: {some(channels, 20)}; {some(kinds) or 'no pixels'}."


def _of_tracks(table: TrackTable) -> tuple[str, str]:
    cells = counted(sum(map(len, table.fields.values())), "row")
    tracks = counted(sum(int(field["track_id"].max()) for field in table.fields.values()), "track")
    features = some(table.features, 20) or "motion only"
    return "tracked table", f"Cells: {cells} in {tracks}. Features: {features}."


def _conditions(wells: pd.DataFrame) -> str:
    described = []
    for name, rows in wells.groupby("condition", sort=False):
        doses = some((f"{dose:g}" for dose in sorted(set(rows["dose"].dropna()))), 4)
        at = f"; {doses} {rows['dose_unit'].max()}".rstrip() if doses else ""
        described.append(f"{name} ({counted(len(rows), 'well')}{at})")
    return f"Conditions: {some(described, 12)}."
