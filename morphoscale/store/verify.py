"""Checking that what the records vouch for is there and whole."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from morphoscale.errors import DamagedFileError
from morphoscale.store.corrections import CorrectionFiles
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import MANIFEST, REPORT, SPARE_MANIFEST, RunFolder
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest
from morphoscale.store.parquet import read_parquet
from morphoscale.store.published import csv_path

_READING_THREADS = 4

Check = Callable[[], object]
"""Reads one whole file, and raises `DamagedFileError` if it is not as it was written."""


def fault_of(check: Check) -> DamagedFileError | None:
    try:
        check()
    except DamagedFileError as error:
        return error
    return None


def find_faults(folder: RunFolder, manifest: Manifest) -> list[DamagedFileError]:
    """Read the whole folder through, and give one fault for each file that has any."""
    CorrectionFiles(folder.root).read()  # No run can make these anew, so their error is another.
    checks = _all_checks(folder, manifest)
    with ThreadPoolExecutor(_READING_THREADS) as pool:
        faults = {fault.file: fault for fault in pool.map(fault_of, checks) if fault}
    return list(faults.values())


def _all_checks(folder: RunFolder, manifest: Manifest) -> Iterator[Check]:
    """One for each file that finished work should have left."""
    yield partial(folder.parse_manifest, folder.root / MANIFEST)
    if manifest.steps:
        yield partial(folder.parse_manifest, folder.root / SPARE_MANIFEST)
    yield from _step_checks(folder, manifest)
    for name, table in manifest.tables.items():
        yield partial(read_parquet, folder.root / table.file)
        if table.csv:
            yield partial(folder.steps.verify, csv_path(name), table.csv)
    for file in (folder.root / "plates").files():
        if file.url.endswith("zarr.json"):
            yield partial(_check_json, file)
    for key in manifest.good_fields if "ingest" in manifest.completed else []:
        yield from _field_checks(folder.field(key, manifest.groups), manifest)


def touched_checks(folder: RunFolder, manifest: Manifest) -> list[Check]:
    """Checks of the shards and tables that have changed since the manifest was last saved.

    Every run sees from its records which files are missing or cut short. These are the only ones
    in which other damage is likely, so they are the only ones that it reads through.
    """
    modified = folder.root.modified()
    saved = modified.get(folder.root / MANIFEST)
    checks: dict[Location, Check] = {
        file: partial(read_parquet, file) for file in modified if file.url.endswith(".parquet")
    }
    for key in manifest.fields:
        with suppress(DamagedFileError):
            checks |= _shard_checks(folder.field(key), FieldStore.ARRAYS)
    touched = (file for file, when in modified.items() if not saved or when > saved)
    return [checks[file] for file in touched if file in checks]


def _step_checks(folder: RunFolder, manifest: Manifest) -> Iterator[Check]:
    of_fields = {*FieldStore.ARRAYS, *(group.name for group in manifest.groups)}
    for step in (name for name, done in manifest.steps.items() if done and name not in of_fields):
        if record := folder.steps.read(step):
            yield from (partial(folder.steps.verify, *each) for each in record.files.items())
        else:
            yield partial(_fail, folder.steps.file(step))
    if not manifest.steps and "report" in manifest.completed:
        yield partial(folder.steps.checksum, REPORT)


def _field_checks(field: FieldStore, manifest: Manifest) -> Iterator[Check]:
    if fault_of(lambda: field.layout):
        yield partial(_fail, field.layout_file)
        return
    filled = ["images", "labels"] if "segment" in manifest.completed else ["images"]
    filled += ["outlines"] if manifest.steps.get("outlines") else []
    yield from _shard_checks(field, filled).values()
    for name in field.arrays.keys() - {"outlines"}:
        yield partial(_check_json, field.arrays[name].location / "zarr.json")
    for group in field.groups:
        yield from (partial(read_parquet, file) for file in field.group_files(group))


def _shard_checks(field: FieldStore, names: Collection[str]) -> dict[Location, Check]:
    arrays = [array for name, array in field.arrays.items() if name in names]
    return {a.shard(b): partial(a.verify, b) for a in arrays for b in field.layout.blocks}


def _check_json(file: Location) -> None:
    if file.read_json() is None:
        _fail(file)


def _fail(file: Location) -> None:
    raise DamagedFileError(file.url, "damaged" if file.exists() else "missing")
