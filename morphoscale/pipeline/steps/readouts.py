"""Speed, growth, division and death in real units, for each well and condition."""

from morphoscale.analysis.readouts.readout_tables import describe_readouts
from morphoscale.pipeline.step import Step, StepInput
from morphoscale.results import Results


def _describe(given: StepInput) -> Results:
    return describe_readouts(
        given.cells(),
        *(given[name] for name in ("design", "times", "pixel_size_um")),
        frames=given.table("frames"),
        markers=given["marker_frames"][0] if given.has("markers") else (),
        finds_divisions=given.has("tracks") or given.settings.track.tracker == "lineage",
        seed=given.settings.seed,
    )


READOUTS = Step(
    "readouts",
    "analyze",
    _describe,
    settings=("seed", "track.tracker"),
    after=(
        *("features", "links", "flags", "markers", "included", "frames_table"),
        *("tracks", "marker_frames", "design", "times", "pixel_size_um"),
    ),
    when=lambda given: given.cells().keys,
)
