"""The screen's results: quality control of frames, wells and plates, and then the hits."""

from functools import cache

from morphoscale.pipeline.context import Context
from morphoscale.pipeline.screen.hit_tables import hit_results, read_states
from morphoscale.pipeline.screen.quality_tables import quality_results
from morphoscale.pipeline.screen.sums import field_digests, gather
from morphoscale.store.digest import digest


def screen(context: Context) -> None:
    """Publish the tables of the owners "quality" and "hits". All are written, if need be empty."""
    if not context.fields:
        return
    results, wells, settings = context.folder.results, context.wells, context.settings.screen
    frames, states = results.read("frames"), read_states(results)
    gathered = cache(lambda: gather(context))
    inputs = digest(field_digests(context), wells, frames)
    all_tracked = context.settings.track.links_all_cells
    context.results(
        "quality",
        inputs,
        lambda: quality_results(wells, frames, gathered(), all_tracked=all_tracked),
    )
    context.results(
        "hits",
        digest(inputs, settings, states),
        lambda: hit_results(wells, settings, gathered(), results.read("well_qc"), states),
    )
