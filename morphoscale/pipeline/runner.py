"""The runner: it does the steps that are stale, and keeps the manifest true as it goes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.engine.task import Task
from morphoscale.errors import DamagedFileError
from morphoscale.keys import FieldKey
from morphoscale.pipeline.failures import keep_earlier_results
from morphoscale.pipeline.field_tasks import DRIVER, field_graph
from morphoscale.pipeline.inputs import RunInputs
from morphoscale.pipeline.plan import Plan, Planned, steps_by_name
from morphoscale.pipeline.safeguards import keep_device
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.pipeline.steps import STEPS
from morphoscale.store.folder import RunFolder
from morphoscale.store.lay_out import lay_out
from morphoscale.store.location import Location
from morphoscale.store.manifest import PROVISIONAL, STAGES, Manifest, Stage
from morphoscale.store.published import mark_outdated, publish
from morphoscale.store.step_records import StepRecord

_PLANNING_THREADS = 8
"""Planning reads a few small records for each field, which is slow on network storage."""

_TOPICS = {step.name: step.topic for step in STEPS if step.topic}

Graphs = dict[FieldKey, list[Task]]


class Runner:
    def __init__(
        self,
        folder: RunFolder,
        manifest: Manifest,
        settings: Settings,
        inputs: RunInputs,
        engine: Engine,
        check_lock: Callable[[], None],
    ) -> None:
        self.folder, self.manifest, self.settings = folder, manifest, settings
        self.inputs, self.engine, self.check_lock = inputs, engine, check_lock
        self.records: dict[str, StepRecord] = {}
        """Of the steps for the whole run that are up to date."""
        self.replaced_files = False
        """Whether anything has been overwritten that the last run's manifest vouched for."""
        self._done_before = dict(manifest.steps)
        self._products = inputs.products(manifest)
        self._to_prepare: list[StepInput] = []
        self._laid_out = False
        self._stores = {key: folder.field(key) for key in manifest.fields}
        self.plan = self._new_plan()

    def start(self, stages: Collection[Stage]) -> None:
        """Find what is stale without doing any of it, and mark what is published from that."""
        list(self._walk(()))
        self._sync()
        mark_outdated(self.folder, self.manifest, self.records)
        for given in self._to_prepare:
            if given.step.stage in stages and given.step.prepare:
                given.step.prepare(given)

    def run(self, stages: Collection[Stage]) -> None:
        """Bring these stages up to date, and only then replace any outdated results."""
        for batch in self._walk(stages):
            self._run_graphs(self._graphs(batch, list(self.plan.stores)))
            if not self.plan.stores:
                return
        self._graphs([], list(self.plan.stores))  # lays out the fields, if no step has needed that
        self._sync()
        self._publish(verify=True)
        self.engine.progress.log()

    def plan_share(self, stages: Collection[Stage], k: int, n: int) -> Graphs:
        """Do what comes before the image work, and return that of the k-th of n shares."""
        return self._graphs(next(self._walk(stages)), list(self.plan.stores)[k - 1 :: n])

    def _new_plan(self) -> Plan:
        self.manifest.failures = {}
        stores, products = dict(self._stores), dict(self._products)
        return Plan(self.folder, self.settings, self.engine, stores, products)

    def _walk(self, stages: Collection[Stage]) -> Iterator[list[Planned]]:
        """Do the steps for the whole run, and yield each series of steps for frames and fields."""
        self.plan = plan = self._new_plan()
        self._laid_out = False
        batch: list[Planned] = []
        started: list[tuple[Planned, Task]] = []
        stage = STAGES[0]
        for name, alternatives in steps_by_name().items():
            if batch and alternatives[0].per == "run":
                yield batch
                for finished in batch:
                    plan.finish(finished)
                batch = []
            if stage != (stage := alternatives[0].stage):
                while started:
                    earlier, task = started.pop(0)
                    self._keep(earlier, self._store(earlier, self.engine.finish(task)), is_new=True)
                self.engine.progress.log()
            self.records.pop(name, None)
            planned = plan.resolve(alternatives, to_run=stage in stages)
            if stage not in stages:
                self._judge(name, alternatives, planned)
            elif planned is None:
                plan.skip(name)
            elif planned.given.step.per == "run":
                if unfinished := self._run_step(planned):
                    started.append((planned, unfinished))
            else:
                plan.products[name] = planned.product
                batch.append(planned)

    def _judge(self, name: str, alternatives: list[Step], planned: Planned | None) -> None:
        """Find out whether a step that is not to be done now is up to date."""
        waits = self.plan.waits(alternatives)
        if planned and not waits and planned.digest == self._last_digest(planned):
            self._finish(planned, planned.given.previous)
        elif planned or waits:
            self.plan.stale.add(name)
            self._to_prepare += [planned.given] if planned else []
            if planned and planned.product.exists and not waits:
                self.plan.products[name] = planned.product
        else:
            self.plan.skip(name)

    def _last_digest(self, planned: Planned) -> str | None:
        step, record = planned.given.step, planned.given.previous
        if step.per == "run":
            return record.digest if record else None
        return self._done_before.get(step.name)

    def _run_step(self, planned: Planned) -> Task | None:
        """Gives the task that a worker has started on, if the step has left one."""
        given, step, record = planned.given, planned.given.step, planned.given.previous
        if record and not self.folder.steps.is_whole(record.files):
            record = None
        if record and record.digest != planned.digest:
            record = self._outlasting(planned, record) if record.recipe == planned.recipe else None
        if record:
            self._keep(planned, record, is_new=False)
            return None
        self._sync()
        self.engine.progress.begin(step.stage)
        if isinstance(results := step.run(given), Task):
            return self.engine.start(results)
        self._keep(planned, self._store(planned, results), is_new=True)
        return None

    def _outlasting(self, planned: Planned, record: StepRecord) -> StepRecord | None:
        """The record, if it may stand although the fields' data have changed."""
        step, n_frames = planned.given.step, self.inputs.source.n_frames
        if step.fits_sample and self.inputs.request.provisional and record.is_recent(n_frames):
            return record  # With its old digest, so that any other run refits it.
        holds = step.still_holds and step.still_holds(planned.given)
        return record.model_copy(update={"digest": planned.digest}) if holds else None

    def _keep(self, planned: Planned, record: StepRecord, *, is_new: bool) -> None:
        step = planned.given.step
        self.replaced_files |= is_new and bool(step.files)
        self.folder.steps.write(step.name, record)
        self._finish(planned, record)
        if record.notes:
            self.engine.progress.log()
        for note in record.notes:
            self.engine.progress.say(note)
        if is_new and record.tables and not self.manifest.outdated:
            self._publish(verify=False)

    def _store(self, planned: Planned, results: Outputs) -> StepRecord:
        self.check_lock()
        outputs, steps = Outputs(**vars(results)), self.folder.steps
        for file in set(planned.given.step.files) - set(outputs.files):
            (self.folder.root / file).remove()
        tables = steps.write_tables(outputs.tables)
        record = StepRecord(
            digest=planned.digest,
            recipe=planned.recipe,
            n_frames=self.inputs.source.n_frames,
            tables=tables,
            files={file: steps.checksum(file) for file in (*tables.values(), *outputs.files)},
            notes=list(outputs.notes),
            value=outputs.value,
            memo=outputs.memo,
            facts=dict(outputs.facts),
        )
        # As a later run will read it: tuples become lists, and settings plain values.
        return StepRecord.model_validate_json(record.model_dump_json())

    def _finish(self, planned: Planned, record: StepRecord | None) -> None:
        self.plan.finish(planned, record)
        if record:
            self.records[planned.given.step.name] = record

    def _graphs(self, batch: Sequence[Planned], keys: Sequence[FieldKey]) -> Graphs:
        steps = [(planned.given, planned.product) for planned in batch]
        with ThreadPoolExecutor(1 if self.folder.root.is_local else _PLANNING_THREADS) as pool:
            if not self._laid_out:
                fields = [self._stores[key] for key in keys]
                block_frames = self.settings.cluster.block_frames
                self.replaced_files |= lay_out(fields, self.inputs.source, block_frames, pool.map)
                self._laid_out = True
            graphs = dict(zip(keys, pool.map(lambda k: field_graph(k, steps), keys), strict=True))
        if any(graphs.values()):
            if any(task.pinned for tasks in graphs.values() for task in tasks):
                keep_device(self.manifest, self.settings, self.engine)
            self._sync()
            self.replaced_files = True
        return graphs

    def _run_graphs(self, graphs: Mapping[FieldKey, list[Task]]) -> None:
        for task in (task for tasks in graphs.values() for task in tasks if task.stage == DRIVER):
            task.call()
        remote = {key: [t for t in tasks if t.stage != DRIVER] for key, tasks in graphs.items()}
        damaged, failed = [], []
        for outcome in self.engine.run(remote):
            if isinstance(error := outcome.error, DamagedFileError):
                Location(error.file).remove()
                damaged.append(error)
            elif error:
                failed.append(outcome.key)
                del self.plan.stores[outcome.key]
                self.manifest.failures[str(outcome.key)] = f"{type(error).__name__}: {error}"
                self.folder.save(self.manifest)
        if damaged:
            raise damaged[0]
        keep_earlier_results(self.folder, self.manifest, self.inputs.design, failed)

    def _publish(self, *, verify: bool) -> None:
        self.check_lock()
        self.replaced_files = True
        publish(self.folder, self.manifest, self.records, self.plan.stale, verify=verify)

    def _sync(self) -> None:
        """Save a manifest that counts as done only what this pass has found or made so."""
        manifest, plan = self.manifest, self.plan
        manifest.steps = dict(plan.done)
        undone = [STAGES.index(step.stage) for step in STEPS if step.name not in plan.done]
        manifest.completed = list(STAGES[: min(undone, default=len(STAGES))])
        manifest.groups = [group for name in plan.done if (group := plan.products[name].group)]
        self.inputs.describe(manifest)
        for name in (n for n in steps_by_name() if n in plan.done and n in self.records):
            facts, topic = self.records[name].facts, _TOPICS.get(name, name)
            manifest.notes[topic] = [*manifest.notes.get(topic, []), *self.records[name].notes]
            manifest.calibration = facts.get("calibration", manifest.calibration)
            manifest.choices |= facts.get("choices", {})
            manifest.weights |= facts.get("weights", {})
            if self.records[name].digest != plan.done[name]:
                manifest.notes["provisional"] = [PROVISIONAL]
        self.folder.save(manifest)
