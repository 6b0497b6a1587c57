"""The table `frames`, from what was recorded with the features and any links."""

import pandas as pd

from morphoscale.analysis.frames import frames_results, right_links
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.results import Results
from morphoscale.store.field import FieldStore


def _run(given: StepInput) -> Results:
    tracked = given.has("links")
    fields = (_field_frames(given.field(key), tracked=tracked) for key in given.stores)
    # Few links cast doubt on the segmenter, unless the tracker makes few by design.
    judge = tracked and given.has("segmenter") and given.settings.track.links_all_cells
    return frames_results(pd.concat(fields, ignore_index=True), judge_segmenter=judge)


def _field_frames(field: FieldStore, *, tracked: bool) -> pd.DataFrame:
    table = pd.DataFrame([row for r in field.group_records("features") for row in r["frames"]])
    links = field.group_records("links")[0]["frames"] if tracked else {}
    times_h = pd.Series(field.layout.times_h, dtype=float)
    records = field.frame_records() if field.layout.channels else []
    table["mask_trust"] = pd.Series([record.mask_trust for record in records], dtype=float)
    if tracked:
        table["n_right"] = right_links(field.read_group("links", ["link_probability"]))
    table = table.drop(columns="labels", errors="ignore")
    return table.assign(**field.key._asdict(), time_h=times_h, **links)


FRAMES = Step(
    "frames_table",
    "measure",
    _run,
    settings=("track.links_all_cells",),
    after=("features", "links", "segmenter", "times_by_plate"),
    topic="frames",
)
