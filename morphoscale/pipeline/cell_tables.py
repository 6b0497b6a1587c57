"""Everything up to `track`: from a job's images or tracks to each field's cell table."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from morphoscale.features.scale import USUAL_DIAMETER_PX
from morphoscale.keys import FieldKey
from morphoscale.pipeline.calibrate import Calibration, adopt, calibrate
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embed import warm_up
from morphoscale.pipeline.foreground import train_forest
from morphoscale.pipeline.frames import frames_results
from morphoscale.pipeline.job import Images, Job
from morphoscale.pipeline.movies import plan_movies
from morphoscale.pipeline.reference import open_reference
from morphoscale.pipeline.tracks_in import store_tracks
from morphoscale.segment.cellpose_cost import cpu_cost
from morphoscale.store.digest import digest
from morphoscale.store.manifest import Stage
from morphoscale.store.results import Results


def build_cell_tables(context: Context, job: Job, stages: Collection[Stage]) -> Context:
    """Do what is left of these `stages`. Returns the context with the fields that came through."""
    if isinstance(job.source, Images):
        digests = _image_stages(context, job.source, stages)
    else:
        digests = store_tracks(context.folder, job.source)
    context.results("wells", digest(job.wells), lambda: Results({"wells": job.wells}))
    fields = [context.folder.field(key) for key in digests]
    context.folder.tidy(fields)
    if fields and "measure" in stages:
        tracked = "track" in {*stages, *context.manifest.completed}
        # Few links cast doubt on the segmenter, unless the tracker makes few by design.
        segmented = isinstance(job.source, Images) and job.source.segmenter is not None
        segmented &= context.settings.track.links_all_cells
        inputs = digest(list(digests.items()), [f.layout.times_h for f in fields], tracked)
        compute = partial(frames_results, fields, tracked=tracked, segmented=segmented)
        context.results("frames", inputs, compute)
    return replace(context, cell_digests=digests)


def _image_stages(
    context: Context, images: Images, stages: Collection[Stage]
) -> dict[FieldKey, str]:
    folder, engine, manifest = context.folder, context.engine, context.manifest
    if "segment" in stages and "segment" not in manifest.completed:
        _say_cellpose_cost(context, images)
    calibration = _calibrate(context, images) if "calibrate" in stages else None
    if calibration and images.foreground:
        train_forest(images.foreground, folder, engine)
    plans = plan_movies(folder, images, calibration, context.settings, stages)
    digests = {key: plan.cell_digest for key, plan in plans.items()}
    if "embed" in stages and any(plan.tasks for plan in plans.values()):
        engine.warm_up(warm_up)
    for outcome in engine.run({key: plan.tasks for key, plan in plans.items()}):
        if error := outcome.error:
            del digests[outcome.key]
            manifest.failures[str(outcome.key)] = f"{type(error).__name__}: {error}"
            folder.save(manifest)
    return digests


def _calibrate(context: Context, images: Images) -> Calibration:
    settings, manifest = context.settings, context.manifest
    # A reference's model only fits cells that were measured with the same calibration.
    reference = settings.embed.reference
    if reference and (theirs := open_reference(reference).manifest().calibration):
        calibration = adopt(Calibration.model_validate(theirs), settings)
    else:
        frozen = Calibration.model_validate(manifest.calibration) if manifest.calibration else None
        calibration = calibrate(images, frozen, settings, context.engine)
    manifest.calibration = calibration.model_dump(mode="json")
    context.folder.save(manifest)
    return calibration


def _say_cellpose_cost(context: Context, images: Images) -> None:
    segmenter, engine, movies = images.segmenter, context.engine, images.inventory.movies
    if segmenter and segmenter.cellpose and not (engine.has_gpu and engine.device == "cuda"):
        n_frames = sum(len(images.planes(key)) for key in movies)
        shape = next(iter(movies.values())).shape
        diameter_px = context.settings.segment.cell_diameter_px or USUAL_DIAMETER_PX
        engine.progress.say(cpu_cost(n_frames, shape, diameter_px, segmenter.rounds))
