"""The tables `frame_qc`, `well_qc` and `position_effects`, and what to tell the user of them."""

import numpy as np
import pandas as pd

from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.design.plate_design import (
    well_names,
)
from morphoscale.design.wells import well_position
from morphoscale.keys import FIELD, TREATMENT, WELL
from morphoscale.readouts.noise import localisation_noise
from morphoscale.results import Results
from morphoscale.screen.position_effects import leading_variation, position_effects
from morphoscale.screen.quality import check_frames, check_wells, flags_in_words
from morphoscale.wording import some

_FRAME = [*FIELD, "frame"]
_OF_FRAMES = ["n_dead", "n_divisions", "track_survival", "drift_step_px"]
_BY_POSITION = ["n_cells", "growth", "focus", "track_survival", "profile"]


def quality_results(
    wells: pd.DataFrame,
    frames: pd.DataFrame,
    events: pd.DataFrame,
    sums: ScreenSums,
    *,
    all_tracked: bool,
) -> Results:
    frames, flags = check_frames(frames.merge(events, on=_FRAME), all_tracked=all_tracked)
    described = wells[[*WELL, *TREATMENT, "excluded"]]
    well_qc = described.merge(check_wells(frames, flags), how="left", on=WELL).fillna({"flags": ""})
    noise_px = localisation_noise(jitter.steps) if (jitter := sums.jitter(well_qc)) else np.nan
    well_qc.insert(well_qc.shape[1] - 1, "noise_px", noise_px)
    positions = _position_effects(well_qc[well_qc["excluded"] == ""], sums)
    tables = {
        "frame_qc": frames[_FRAME + _OF_FRAMES].assign(flags=flags_in_words(flags)),
        "well_qc": well_qc,
        "position_effects": positions,
    }
    return Results(tables, _notes(well_qc, positions[positions["flagged"]]))


def _position_effects(wells: pd.DataFrame, sums: ScreenSums) -> pd.DataFrame:
    places = pd.DataFrame(list(map(well_position, wells["well"])), wells.index, ["row", "column"])
    profile = leading_variation(wells, sums.profiles(wells).values)
    return position_effects(wells.join(places).assign(profile=profile), _BY_POSITION)


def _notes(wells: pd.DataFrame, patterns: pd.DataFrame) -> list[str]:
    notes = []
    if len(flagged := wells[wells["flags"] != ""]):
        named = well_names(wells)[flagged.index] + " (" + flagged["flags"] + ")"
        notes.append(
            f"Wells to look at: {some(named)}. They are in the results: see well_qc.csv, "
            "and leave out any that are spoiled with screen.exclude."
        )
    if len(patterns):
        found = [f"{p.measure} by {p.pattern} on plate {p.plate}" for p in patterns.itertuples()]
        notes.append(
            f"Wells differ with their place on the plate: {some(found)}. The hits allow for "
            "that, unless screen.position is off."
        )
    return notes
