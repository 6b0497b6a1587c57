"""A whole run: read the inputs, take the folder, and have the runner bring it up to date."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from distributed import Client
from threadpoolctl import threadpool_limits

from morphoscale import __version__
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.task import WorkerRequirements
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.pipeline.clean_up import clean_up
from morphoscale.pipeline.failures import failure
from morphoscale.pipeline.inputs import DEVICE, RunInputs, read_inputs
from morphoscale.pipeline.request import Request
from morphoscale.pipeline.runner import Runner
from morphoscale.pipeline.safeguards import refuse_loss
from morphoscale.sources.findings import remembering
from morphoscale.store.folder import SHARE_LOCK
from morphoscale.store.location import Location
from morphoscale.store.lock import lock
from morphoscale.store.manifest import Manifest
from morphoscale.store.memos import read_memo, write_memo
from morphoscale.store.published import show_notices
from morphoscale.store.verify import Check, fault_of, touched_checks

_MOST_CHECKED_HERE = 64
"""More files than this are read through by the workers."""


def run_request(request: Request, client: Client | None, *, show_progress: bool) -> None:
    folder = request.folder
    folder.check_writable()
    with remembering(read_memo(folder.findings)) as findings:
        inputs = read_inputs(request)
    report = partial(folder.progress.write_json, sync=False)
    with ExitStack() as claim, ExitStack() as held:
        manifest, check_lock = claim.enter_context(folder.claim(as_share=bool(request.share)))
        refuse_loss(manifest, inputs)
        if request.share:
            check_lock = held.enter_context(lock(folder.root, f"{SHARE_LOCK}{request.share[0]}"))
        # The driver's matrices are small, and threads that spin would take the workers' cores.
        held.enter_context(threadpool_limits(1, "blas"))
        progress = held.enter_context(Progress(show=show_progress, report=report))
        engine = held.enter_context(_engine(manifest, inputs, progress, client, check_lock))
        with _started(manifest, inputs, engine, check_lock) as runner:
            if not request.share:
                _run_mending(runner)
                return write_memo(folder.findings, findings)
            graphs = runner.plan_share(request.stages, *request.share)
        claim.close()  # a share writes only its own fields' files from here on
        failures = {str(each.key): repr(each.error) for each in engine.run(graphs) if each.error}
        progress.log()
    if failures:
        raise failure("Some fields failed. `morphoscale resume` tries them again.", failures)
    return None


def _engine(
    manifest: Manifest,
    inputs: RunInputs,
    progress: Progress,
    client: Client | None,
    check_lock: Callable[[], None],
) -> Engine:
    request, cluster = inputs.request, inputs.request.settings.cluster
    if request.overwrite or manifest.versions.get("morphoscale") != __version__:
        manifest.choices.pop(DEVICE, None)
    if cluster.device == "auto" and manifest.choices.get(DEVICE) == "cpu":
        cluster = cluster.model_copy(update={"device": "cpu"})
    paths = [request.folder.root.url]
    if images := inputs.images:
        weights = images.segmenter.path if images.segmenter else None
        paths += filter(None, [request.input, request.masks, weights])
    return Engine(cluster, progress, WorkerRequirements(tuple(paths)), client, watch=check_lock)


@contextmanager
def _started(
    manifest: Manifest, inputs: RunInputs, engine: Engine, check_lock: Callable[[], None]
) -> Iterator[Runner]:
    """A runner that has marked what is outdated. If it is refused in time, that is undone."""
    request, folder, before = inputs.request, inputs.request.folder, manifest.model_copy(deep=True)
    if (release := before.versions.get("morphoscale", __version__)) != __version__:
        engine.progress.say(f"Release {release} made this run, so all after ingest is done again.")
    for note in inputs.notes:
        engine.progress.say(note)
    if not request.share:
        _remove_damaged(touched_checks(folder, manifest), engine)
    inputs.remember(manifest)
    _note_recovered(manifest, inputs)
    runner = Runner(folder, manifest, request.settings, inputs, engine, check_lock)
    try:
        runner.start(request.stages)
        yield runner
    except InputError:
        if not runner.replaced_files and before.tables:
            manifest = before
        raise
    finally:
        for stage in list(engine.seconds) if manifest is not before else []:
            total = manifest.task_seconds.get(stage, 0) + engine.seconds.pop(stage)
            manifest.task_seconds[stage] = round(total, 2)
        # The disk, or the lock, may be why the run is ending.
        with suppress(OSError):
            check_lock()
            folder.save(manifest)
            show_notices(folder, manifest)


def _run_mending(runner: Runner) -> None:
    """A file that turns out to be damaged is deleted, and the steps are gone through again."""
    mended = set()
    while True:
        try:
            runner.run(runner.inputs.request.stages)
            break
        except DamagedFileError as error:
            if error.file in mended:
                raise
            mended.add(error.file)
            _remove(error, runner.engine)
    if runner.plan.stores:
        clean_up(runner.plan, runner.manifest)
    if failures := runner.manifest.failures:
        raise failure(
            f"{len(failures)} of {len(runner.manifest.fields)} fields failed and are in no result. "
            "run.json lists them, and the same command tries them again.",
            failures,
        )


def _remove_damaged(checks: list[Check], engine: Engine) -> None:
    many = len(checks) > _MOST_CHECKED_HERE
    faults = engine.map("verify", fault_of, checks, unit="files") if many else map(fault_of, checks)
    for fault in filter(None, faults):
        _remove(fault, engine)


def _remove(fault: DamagedFileError, engine: Engine) -> None:
    engine.progress.say(f"{fault.file} is {fault.fault}, and is made anew.")
    Location(fault.file).remove()


def _note_recovered(manifest: Manifest, inputs: RunInputs) -> None:
    folder = inputs.request.folder
    for key in inputs.fields:
        for frame in inputs.images.recovered_frames(folder.field(key)) if inputs.images else []:
            times = manifest.recovered.setdefault(str(key), {})
            times[frame] = times.get(frame, 0) + 1
