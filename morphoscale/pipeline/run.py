"""A whole run: the stages in order, each doing only what its records say is left."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from platform import python_version

from distributed import Client

from morphoscale import __version__
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.task import WorkerRequirements
from morphoscale.errors import MorphoscaleError
from morphoscale.pipeline.analyze.stage import analyze
from morphoscale.pipeline.cell_tables import build_cell_tables
from morphoscale.pipeline.clusters.assign import assign_clusters
from morphoscale.pipeline.clusters.cluster_tables import describe_clusters
from morphoscale.pipeline.clusters.marker_tables import describe_markers
from morphoscale.pipeline.clusters.markers import measure_markers
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embed import embed
from morphoscale.pipeline.encode.stage import encode
from morphoscale.pipeline.job import Images, Job, read_job
from morphoscale.pipeline.likelihood import likelihood
from morphoscale.pipeline.report.stage import report
from morphoscale.pipeline.screen.stage import screen
from morphoscale.pipeline.sweep import sweep
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import STAGES, Manifest, Stage

_LIBRARIES = ("dask", "numba", "numpy", "scikit-learn", "scipy", "torch", "umap-learn", "zarr")
_MOST_FAILURES_NAMED = 10
_AFTER_ENCODING: dict[Stage, list[Callable[[Context], None]]] = {
    "embed": [embed],
    "analyze": [analyze, likelihood, screen, sweep, describe_clusters, describe_markers],
    "report": [report],
}


@dataclass(frozen=True)
class Request:
    """What to run, with every path absolute."""

    input: str
    folder: RunFolder
    masks: str | None
    plate_map: str | None
    settings: Settings
    until: Stage

    @property
    def stages(self) -> tuple[Stage, ...]:
        return STAGES[: STAGES.index(self.until) + 1]


def run_stages(request: Request, client: Client | None, *, show_progress: bool) -> None:
    folder = request.folder
    folder.check_writable()
    job = read_job(request.input, request.masks, request.plate_map, request.settings)
    with (
        folder.claim() as manifest,
        Progress(show=show_progress, report=folder.record("progress.json").write_json) as progress,
        Engine(request.settings.cluster, progress, _needs(request, job), client) as engine,
    ):
        _begin(manifest, request, job)
        context = Context(folder, request.settings, engine, manifest, job.wells, {}, job.features)
        _run(context, job, request.stages)
    if manifest.failures:
        raise MorphoscaleError(_failures(manifest))


def _needs(request: Request, job: Job) -> WorkerRequirements:
    paths = [(request.folder.root / "run.json").url]
    if isinstance(job.source, Images):
        weights = job.source.segmenter.path if job.source.segmenter else None
        paths += filter(None, [request.input, request.masks, weights])
    return WorkerRequirements(tuple(paths))


def _begin(manifest: Manifest, request: Request, job: Job) -> None:
    """Describe this run. If it differs from the last, nothing counts as complete any more."""
    folder = request.folder
    if manifest.job != job.digest or manifest.failures:
        manifest.completed, manifest.notes, manifest.failures = [], {}, {}
        folder.save(manifest)
        folder.results.withdraw_all()
        folder.report.remove()
    manifest.job, manifest.fields = job.digest, job.fields
    manifest.input, manifest.masks = request.input, request.masks
    manifest.plate_map = request.plate_map
    manifest.settings = request.settings.model_dump(mode="json")
    manifest.versions = {"morphoscale": __version__, "python": python_version()}
    manifest.versions |= {name: version(name) for name in _LIBRARIES}
    manifest.pixel_size_um, manifest.interval_min = job.pixel_size_um, job.interval_min
    manifest.channel, manifest.weights = None, {}
    if isinstance(job.source, Images):
        manifest.channel = job.source.inventory.channel
        if segmenter := job.source.segmenter:
            manifest.weights = {segmenter.name: segmenter.sha256}
    manifest.notes["input"] = job.notes
    folder.save(manifest)


def _run(context: Context, job: Job, stages: Collection[Stage]) -> None:
    for note in job.notes:
        context.engine.progress.say(note)
    with _doing(context, [stage for stage in STAGES[: STAGES.index("encode")] if stage in stages]):
        context = build_cell_tables(context, job, stages)
    if not context.cell_digests or "encode" not in stages:
        return
    with _doing(context, ["encode"]):
        measure_markers(context, job.markers)
        context = encode(context, job.encoding)
        assign_clusters(context)
    for stage, steps in _AFTER_ENCODING.items():
        if stage in stages:
            with _doing(context, [stage]):
                for step in steps:
                    step(context)


@contextmanager
def _doing(context: Context, stages: Collection[Stage]) -> Iterator[None]:
    """If the work inside succeeds, mark the stages complete and show their notes.

    Its cost is recorded either way.
    """
    manifest, engine = context.manifest, context.engine
    earlier_notes = dict(manifest.notes)
    try:
        yield
        manifest.completed = [stage for stage in STAGES if stage in {*manifest.completed, *stages}]
    finally:
        for stage in list(engine.seconds):
            total = manifest.task_seconds.get(stage, 0) + engine.seconds.pop(stage)
            manifest.task_seconds[stage] = round(total, 2)
        if engine.device:
            manifest.choices["cluster.device"] = engine.device
        context.folder.save(manifest)
    engine.progress.log()
    for owner, notes in manifest.notes.items():
        for note in [] if notes is earlier_notes.get(owner) else notes:
            engine.progress.say(note)


def _failures(manifest: Manifest) -> str:
    named = list(manifest.failures.items())[:_MOST_FAILURES_NAMED]
    return "\n".join(
        [
            f"{len(manifest.failures)} of {len(manifest.fields)} fields failed and are in no "
            "result. run.json lists them, and the same command tries them again.",
            *(f"  {field}: {error}" for field, error in named),
        ]
    )
