"""Choose the cells to show, and have workers cut them out. The sample is bounded at any size."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from morphoscale.keys import FIELD, TREATMENT, WELL, FieldKey
from morphoscale.report.comparisons import of_comparison, typical_pair
from morphoscale.report.cutouts.captions import Captions, key_of
from morphoscale.report.cutouts.cutter import Cutter
from morphoscale.report.cutouts.decoded import cluster_pictures
from morphoscale.report.cutouts.snippets import (
    EXAMPLES,
    Found,
    descriptions,
    far_apart,
    keep_closest,
)
from morphoscale.report.cutouts.strips import Strip, cut_strips
from morphoscale.report.cutouts.trails import Movie
from morphoscale.report.cutouts.typical import PairOptions, PairTask, picture_pair
from morphoscale.report.cutouts.wells import FieldTask, PictureOptions, picture_field
from morphoscale.report.data import HitPictures, Picture, Pictures, ReportData

MOST_WELLS, MOST_OVERLAYS = 768, 4
WELL_BYTES, HIT_BYTES = 7_500_000, 2_400_000
"""For all wells together, and all hits."""
_MOST_WITH_ENDS = 96
_SNIPPET_FRAMES, _TRAJECTORY_FRAMES = 6, 12

Movies = Mapping[tuple[str, str], Movie]


def gather_pictures(cutter: Cutter, data: ReportData) -> Pictures:
    movies, captions = _movies(cutter, data), Captions(data)
    tasks = [FieldTask(movie, rank < MOST_OVERLAYS) for rank, movie in enumerate(movies.values())]
    tasks = tasks[:MOST_WELLS]
    wells, overlays, lengths = {}, [], pd.Series(dtype=int)
    examples, landmarks = dict[int, list[Found]](), dict[int, list[Found]]()
    pictured = cutter.map(picture_field, tasks, _options(data, len(tasks)), unit="wells")
    for task, found in zip(tasks, pictured, strict=True):
        key = task.movie.field.key
        wells[key[:2]] = [
            Picture(view, f"Field {key.field}, {captions.moment(key, frame)}")
            for frame, view in found.views.items()
        ]
        if found.overlay:
            caption = f"{captions.place(key)}, {captions.moment(key, found.middle)}"
            overlays.append(Picture(found.overlay, caption))
        lengths = lengths.add(pd.Series(found.track_lengths), fill_value=0)
        keep_closest(examples, found.examples, EXAMPLES)
        keep_closest(landmarks, found.landmarks, 1)

    typical = [each.cells for found in examples.values() for each in found]
    placed = [found[0].cells for found in landmarks.values()]
    strips = [
        *_strips(data, captions, [*typical, *placed], _SNIPPET_FRAMES),
        *_strips(data, captions, data.trajectories, _TRAJECTORY_FRAMES, numbered=True),
    ]
    cut = iter(_cut(cutter, data, strips))
    return Pictures(
        hits=_hits(cutter, data, movies, captions),
        wells=wells,
        overlays=overlays,
        states={state: [next(cut) for _ in found] for state, found in examples.items()},
        landmarks=[(next(cut), c["umap_1"].iloc[-1], c["umap_2"].iloc[-1]) for c in placed],
        trajectories=list(cut),
        track_lengths=(
            lengths[lengths > 0].astype(int).rename_axis("frames").reset_index(name="n_tracks")
        ),
        clusters=cluster_pictures(cutter, data),
    )


def _movies(cutter: Cutter, data: ReportData) -> Movies:
    """Of each well, the first field with a cell, or else any. Leading conditions come first."""
    frames = data.table("frames").query("status == 'ok'")
    fields = frames.sort_values("n_cells", key=lambda n: n == 0, kind="stable")[FIELD]
    fields = data.wells.merge(fields.drop_duplicates(WELL), on=WELL)
    places = data.conditions[TREATMENT].reset_index(names="place")
    fields = fields.merge(places, how="left", on=TREATMENT)
    fields["place"] = fields["place"].where(fields["excluded"] == "")
    # Conditions take turns, so that many controls do not crowd out the hits.
    fields["turn"] = fields.groupby("place").cumcount()
    chosen = fields.sort_values(["turn", "place"], kind="stable")
    by_field = frames.set_index("frame").groupby(FIELD)[["drift_y", "drift_x"]]
    keys = map(FieldKey._make, chosen[FIELD].itertuples(index=False))
    return {key[:2]: Movie(cutter.field(key), by_field.get_group(key)) for key in keys}


def _options(data: ReportData, n_wells: int) -> PictureOptions:
    with_ends = data.has_images and n_wells <= _MOST_WITH_ENDS
    view_bytes = WELL_BYTES // max(n_wells, 1) // (3 if with_ends else 1)
    return PictureOptions(
        far_apart(data.table("microstates")) if data.states else np.empty((0, 2)),
        descriptions(data),
        data.length or 1,
        data.diameter_px,
        data.manifest.pixel_size_um,
        with_ends,
        # A picture takes about a third of a byte a pixel.
        min(round((3 * view_bytes) ** 0.5), 340 if with_ends else 480),
        view_bytes,
    )


def _hits(
    cutter: Cutter, data: ReportData, movies: Movies, captions: Captions
) -> dict[int, HitPictures]:
    tasks = {
        row.Index: task for row in data.hits.itertuples() if (task := _pair(data, row, movies))
    }
    most_bytes = HIT_BYTES // max(2 * len(tasks), 1)
    options = PairOptions(data.diameter_px, data.manifest.pixel_size_um, most_bytes)
    pictured, shown = cutter.map(picture_pair, tasks.values(), options, unit="hits"), {}
    for (index, task), (jpegs, frames) in zip(tasks.items(), pictured, strict=True):
        if jpegs:
            keys = [movie.field.key for movie in task.movies]
            control, treated = map(Picture, jpegs, map(captions.well, keys))
            what = "The centre of a field" if task.crowding else "Typical cells"
            when = (
                f"{what} in {captions.moment(keys[1], frames)}"
                if data.has_images
                else f"Typical paths over {data.duration(frames - 1)}"
            )
            ribbons = data.has_images and task.switching and not task.crowding
            shown[index] = HitPictures(control, treated, when, ribbons)
    return shown


def _pair(data: ReportData, row: Any, movies: Movies) -> PairTask | None:
    wells = typical_pair(data, row)[WELL].itertuples(index=False, name=None)
    if len(pair := [movies[well] for well in wells if well in movies]) < 2:
        return None
    changes = of_comparison(data.table("hit_changes"), row)
    features = changes[changes["kind"] == "feature"]
    screen, frames = data.settings.screen, pair[1].frames.index
    start, end = np.divide(screen.window_h or (0, np.inf), data.unit(time=1).factor)
    dosed = (screen.dosing_time_h or 0) / data.unit(time=1).factor
    return PairTask(
        (pair[0], pair[1]),
        (np.fmax(max(start, dosed), row.onset_frame), min(end, frames[-1])),
        dict(zip(features["name"], features["difference"], strict=True)),
        data.has_rates and bool((changes["kind"] == "rate").any()),
        row.toxic or row.density,
    )


def _strips(
    data: ReportData,
    captions: Captions,
    cells: Sequence[pd.DataFrame],
    most_frames: int,
    *,
    numbered: bool = False,
) -> list[Strip]:
    if not cells:
        return []
    side = 2.8 * data.diameter_px
    if not data.has_images:
        side = 1.15 * max(np.ptp(cell[["y", "x"]].to_numpy(), axis=0).max() for cell in cells) or 1
    return [
        Strip(cell, f"{number}. " * numbered + captions.strip(cell), most_frames, side)
        for number, cell in enumerate(cells, 1)
    ]


def _cut(cutter: Cutter, data: ReportData, strips: Sequence[Strip]) -> list[Picture]:
    """A task for each field, and the pictures back in the strips' order."""
    keys = [key_of(strip.cell) for strip in strips]
    order = sorted(range(len(strips)), key=keys.__getitem__)
    drifts = data.table("frames").set_index("frame").groupby(FIELD)[["drift_y", "drift_x"]]
    work = [
        (Movie(cutter.field(key), drifts.get_group(key)), [strips[place] for place in places])
        for key, places in groupby(order, keys.__getitem__)
    ]
    cut = [picture for part in cutter.map(cut_strips, work) for picture in part]
    return [cut[place] for place in np.argsort(order)]
