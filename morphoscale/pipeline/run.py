"""A whole run: the stages in order, each doing only what its records say is left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from platform import python_version

from distributed import Client

from morphoscale import __version__
from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.task import Needs
from morphoscale.errors import MorphoscaleError
from morphoscale.keys import FieldKey
from morphoscale.pipeline.analyze.stage import analyze
from morphoscale.pipeline.calibrate import Calibration, adopt, calibrate
from morphoscale.pipeline.clusters.assign import assign_clusters
from morphoscale.pipeline.clusters.cluster_tables import describe_clusters
from morphoscale.pipeline.clusters.marker_tables import describe_markers
from morphoscale.pipeline.clusters.markers import measure_markers
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embed import embed, warm_up
from morphoscale.pipeline.encode.stage import encode
from morphoscale.pipeline.foreground import train_forest
from morphoscale.pipeline.frames import frames_results
from morphoscale.pipeline.job import Images, Job, read_job
from morphoscale.pipeline.likelihood import likelihood
from morphoscale.pipeline.movies import plan_movies
from morphoscale.pipeline.reference import open_reference
from morphoscale.pipeline.report.stage import report
from morphoscale.pipeline.screen.stage import screen
from morphoscale.pipeline.sweep import sweep
from morphoscale.pipeline.tracks_in import store_tracks
from morphoscale.segment.cellpose_cost import cpu_cost
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import STAGES, Manifest, Stage
from morphoscale.store.results import Results

_LIBRARIES = ("dask", "numba", "numpy", "scikit-learn", "scipy", "torch", "umap-learn", "zarr")
_MOST_FAILURES_NAMED = 10
_AFTER_TRACKING: dict[Stage, list[Callable[[Context], None]]] = {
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
        runner = _Runner(request, job, manifest, engine)
        runner.run()
    if manifest.failures:
        raise MorphoscaleError(_failures(manifest))


def _needs(request: Request, job: Job) -> Needs:
    paths = [(request.folder.root / "run.json").url]
    if isinstance(job.source, Images):
        weights = job.source.segmenter.path if job.source.segmenter else None
        paths += filter(None, [request.input, request.masks, weights])
    return Needs(tuple(paths))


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


class _Runner:
    def __init__(self, request: Request, job: Job, manifest: Manifest, engine: Engine) -> None:
        self.job, self.manifest, self.engine = job, manifest, engine
        self.folder, self.settings, self.stages = request.folder, request.settings, request.stages

    def run(self) -> None:
        self._say_notes("input")
        with self._doing(*STAGES[: STAGES.index("encode")]):
            context = self._cell_tables()
        if not context.cell_digests:
            return
        if "encode" in self.stages:
            with self._doing("encode"):
                measure_markers(context, self.job.markers)
                context = encode(context, self.job.encoding)
                assign_clusters(context)
        for stage, steps in _AFTER_TRACKING.items():
            if stage in self.stages:
                with self._doing(stage):
                    for step in steps:
                        step(context)

    @contextmanager
    def _doing(self, *stages: Stage) -> Iterator[None]:
        """Record the stages as complete if the work inside succeeds, and its cost either way."""
        manifest, earlier_notes = self.manifest, dict(self.manifest.notes)
        try:
            yield
            done = {*manifest.completed, *(stage for stage in stages if stage in self.stages)}
            manifest.completed = [stage for stage in STAGES if stage in done]
        finally:
            for stage in list(self.engine.seconds):
                total = manifest.task_seconds.get(stage, 0) + self.engine.seconds.pop(stage)
                manifest.task_seconds[stage] = round(total, 2)
            if self.engine.device:
                manifest.choices["cluster.device"] = self.engine.device
            self.folder.save(manifest)
        self._say_notes(
            *(o for o in manifest.notes if manifest.notes[o] is not earlier_notes.get(o))
        )

    def _say_notes(self, *owners: str) -> None:
        for owner in owners:
            for note in self.manifest.notes[owner]:
                self.engine.progress.say(note)

    def _cell_tables(self) -> Context:
        source, wells = self.job.source, self.job.wells
        if isinstance(source, Images):
            digests = self._image_stages(source)
        else:
            digests = store_tracks(self.folder, source)
        context = Context(
            self.folder,
            self.settings,
            self.engine,
            self.manifest,
            wells,
            digests,
            self.job.features,
        )
        context.results("wells", digest(wells), lambda: Results({"wells": wells}))
        fields = [self.folder.field(key) for key in digests]
        self.folder.tidy(fields)
        if fields and "measure" in self.stages:
            tracked = "track" in {*self.stages, *self.manifest.completed}
            inputs = digest(list(digests.items()), [f.layout.times_h for f in fields], tracked)
            # Few links cast doubt on the segmenter, unless the tracker makes few by design.
            segmented = bool(self.manifest.weights) and self.settings.track.tracker != "upside"
            compute = partial(frames_results, fields, tracked=tracked, segmented=segmented)
            context.results("frames", inputs, compute)
        return context

    def _image_stages(self, images: Images) -> dict[FieldKey, str]:
        """Bring every field's cell table up to date, and return the digests of those that are."""
        calibration = self._calibrate(images) if "calibrate" in self.stages else None
        if calibration and images.foreground:
            train_forest(images.foreground, self.folder, self.engine)
        plans = plan_movies(self.folder, images, calibration, self.settings, self.stages)
        digests = {key: plan.cell_digest for key, plan in plans.items()}
        if "embed" in self.stages and any(plan.tasks for plan in plans.values()):
            self.engine.warm_up(warm_up)
        for outcome in self.engine.run({key: plan.tasks for key, plan in plans.items()}):
            if error := outcome.error:
                del digests[outcome.key]
                self.manifest.failures[str(outcome.key)] = f"{type(error).__name__}: {error}"
                self.folder.save(self.manifest)
        return digests

    def _calibrate(self, images: Images) -> Calibration:
        if "segment" in self.stages and "segment" not in self.manifest.completed:
            self._say_cellpose_cost(images)
        stored = self.manifest.calibration
        frozen = Calibration.model_validate(stored) if stored else None
        # A reference's model only fits cells that were measured with the same ruler.
        reference = self.settings.embed.reference
        if reference and (theirs := open_reference(reference).manifest().calibration):
            calibration = adopt(Calibration.model_validate(theirs), self.settings)
        else:
            calibration = calibrate(images, frozen, self.settings, self.engine)
        self.manifest.calibration = calibration.model_dump(mode="json")
        self.folder.save(self.manifest)
        return calibration

    def _say_cellpose_cost(self, images: Images) -> None:
        if not (images.segmenter and images.segmenter.cellpose):
            return
        if not self.engine.has_gpu or self.engine.device == "cpu":
            movies = images.inventory.movies
            n_frames = sum(len(images.planes(key)) for key in movies)
            shape, diameter_px = (
                next(iter(movies.values())).shape,
                self.settings.segment.cell_diameter_px,
            )
            self.engine.progress.say(
                cpu_cost(n_frames, shape, diameter_px or 30, images.segmenter.rounds)
            )


def _failures(manifest: Manifest) -> str:
    named = list(manifest.failures.items())[:_MOST_FAILURES_NAMED]
    return "\n".join(
        [
            f"{len(manifest.failures)} of {len(manifest.fields)} fields failed and are in no "
            "result. run.json lists them, and the same command tries them again.",
            *(f"  {field}: {error}" for field, error in named),
        ]
    )
