"""Choose the cells to show, and have workers cut them out. The sample is bounded at any size."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats
from morphoscale.keys import FIELD, TREATMENT, WELL, FieldKey
from morphoscale.report.cutouts.cutter import Cutter
from morphoscale.report.cutouts.decoded import cluster_pictures
from morphoscale.report.cutouts.strips import Strip, cut_strips
from morphoscale.report.cutouts.wells import TRAIL_FRAMES, FieldTask, PictureOptions, picture_field
from morphoscale.report.data import ALL, Picture, Pictures, ReportData

MOST_WELLS, MOST_OVERLAYS, LANDMARKS = 768, 4, 8
THUMBNAIL_BYTES = 7_500_000
"""For all wells together."""
_SNIPPET_FRAMES, _TRAJECTORY_FRAMES = 8, 12


def gather_pictures(cutter: Cutter, data: ReportData) -> Pictures:
    tasks = _tasks(cutter, data)
    options, labels = _options(data, len(tasks)), _Captions(data)
    wells, overlays, lengths = {}, [], pd.Series(dtype=int)
    nearest: list[tuple[float, pd.DataFrame]] = []
    pictured = cutter.map(picture_field, tasks, options, unit="wells")
    for task, of_field in zip(tasks, pictured, strict=True):
        wells[task.field.key[:2]] = Picture(of_field.thumbnail, labels.thumbnail(task))
        if of_field.overlay:
            overlays.append(Picture(of_field.overlay, labels.overlay(task)))
        lengths = lengths.add(pd.Series(of_field.track_lengths), fill_value=0)
        if of_field.landmarks:
            pairs = zip(nearest or of_field.landmarks, of_field.landmarks, strict=True)
            nearest = [min(pair, key=lambda found: found[0]) for pair in pairs]

    examples = data.table("examples")
    typical = [cell for _, cell in examples.groupby(["state", "example"])] if len(examples) else []
    landmarks = [cell for _, cell in nearest]
    strips = _cut(
        cutter,
        [
            *_strips(data, [*typical, *landmarks], _SNIPPET_FRAMES),
            *_strips(data, data.trajectories, _TRAJECTORY_FRAMES, numbered=True),
        ],
    )
    cut, states = iter(strips), dict[int, list[Picture]]()
    for cell in typical:
        states.setdefault(cell["state"].iloc[0], []).append(next(cut))
    placed = [(next(cut), cell["umap_1"].iloc[-1], cell["umap_2"].iloc[-1]) for cell in landmarks]
    counts = lengths[lengths > 0].astype(int).rename_axis("frames").reset_index(name="n_tracks")
    clusters = cluster_pictures(cutter, data)
    return Pictures(wells, overlays, states, list(cut), placed, counts, clusters)


def _tasks(cutter: Cutter, data: ReportData) -> list[FieldTask]:
    """The first readable field of each well. The leading conditions' wells come first."""
    frames = data.table("frames").query("status == 'ok'")
    fields = frames[FIELD].drop_duplicates(WELL).merge(data.wells, on=WELL)
    places = data.conditions[TREATMENT].reset_index(names="place")
    fields = fields.merge(places, how="left", on=TREATMENT)
    fields["place"] = fields["place"].where(fields["excluded"] == "")
    # Conditions take turns, so that many controls do not crowd out the hits.
    fields["turn"] = fields.groupby("place").cumcount()
    chosen = fields.sort_values(["turn", "place"], kind="stable").head(MOST_WELLS)
    by_field = frames.set_index("frame").groupby(FIELD)[["drift_y", "drift_x"]]
    keys = map(FieldKey._make, chosen[FIELD].itertuples(index=False))
    return [
        FieldTask(cutter.field(key), by_field.get_group(key), rank < MOST_OVERLAYS)
        for rank, key in enumerate(keys)
    ]


def _options(data: ReportData, n_wells: int) -> PictureOptions:
    landmarks = _far_apart(data.table("microstates")) if data.states else np.empty((0, 2))
    most_bytes = THUMBNAIL_BYTES // max(n_wells, 1)
    return PictureOptions(
        landmarks,
        data.length or 1,
        data.diameter_px,
        data.manifest.pixel_size_um,
        # Two frames, at about a quarter of a byte a pixel.
        thumbnail_px=min(round((2 * most_bytes) ** 0.5), 420),
        thumbnail_bytes=most_bytes,
    )


def _far_apart(microstates: pd.DataFrame) -> Floats:
    """The commonest microstate, then each time the one farthest from those chosen."""
    used = microstates[microstates["n_snippets"] > 0]
    centres = used[["umap_1", "umap_2"]].to_numpy(float)
    chosen = [centres[used["n_snippets"].argmax()]]
    while len(chosen) < min(LANDMARKS, len(centres)):
        gaps = np.linalg.norm(centres[:, None] - np.array(chosen), axis=2).min(axis=1)
        chosen.append(centres[gaps.argmax()])
    return np.array(sorted(chosen, key=tuple))


def _strips(
    data: ReportData, cells: Sequence[pd.DataFrame], most_frames: int, *, numbered: bool = False
) -> list[Strip]:
    if not cells:
        return []
    side = 2.8 * data.diameter_px
    if not data.has_images:
        side = 1.15 * max(np.ptp(cell[["y", "x"]].to_numpy(), axis=0).max() for cell in cells) or 1
    captions = _Captions(data)
    return [
        Strip(cell, f"{number}. " * numbered + captions.strip(cell), most_frames, side)
        for number, cell in enumerate(cells, 1)
    ]


def _cut(cutter: Cutter, strips: Sequence[Strip]) -> list[Picture]:
    """A task for each field, and the pictures back in the strips' order."""
    keys = [_key(strip.cell) for strip in strips]
    order = sorted(range(len(strips)), key=keys.__getitem__)
    work = [
        (cutter.field(key), [strips[place] for place in places])
        for key, places in groupby(order, keys.__getitem__)
    ]
    cut = [picture for part in cutter.map(cut_strips, work) for picture in part]
    return [cut[place] for place in np.argsort(order)]


def _key(cell: pd.DataFrame) -> FieldKey:
    plate, well, field = cell[FIELD].iloc[0]
    return FieldKey(plate, well, int(field))


class _Captions:
    def __init__(self, data: ReportData) -> None:
        wells, self.has_images = data.wells, data.has_images
        self.names = {
            (well.plate, well.well): short if well.name == ALL else f"{well.name}, {short}"
            for short, well in zip(data.well_names(wells), wells.itertuples(), strict=True)
        }

    def place(self, key: FieldKey) -> str:
        return f"{self.names[key[:2]]} field {key.field}"

    def strip(self, cell: pd.DataFrame) -> str:
        first, last = cell["frame"].iloc[[0, -1]]
        frames = f"frame {last}" if first == last else f"frames {first} to {last}"
        return f"{self.place(_key(cell))}, {frames}"

    def overlay(self, task: FieldTask) -> str:
        frame = f", the middle of frame {task.frames.index[-1]}" if self.has_images else ""
        return f"{self.place(task.field.key)}{frame}; tracks of up to {TRAIL_FRAMES} frames"

    def thumbnail(self, task: FieldTask) -> str:
        field, (first, last) = task.field.key.field, task.frames.index[[0, -1]]
        if not self.has_images:
            return f"Field {field} at its fullest frame, with tracks coloured by state."
        return (
            f"The middle of field {field} in frames {first} and {last}. Outlines have the colour "
            "of the cell's state, or white if it has none."
        )
