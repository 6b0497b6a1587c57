"""What people open: results/*.csv and the report.

They stay until their replacements are whole. Meanwhile they say that they are out of date.
"""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from html import escape

from morphoscale.config import flatten
from morphoscale.spreadsheet import spreadsheet_csv
from morphoscale.store.corrections import CorrectionFiles
from morphoscale.store.digest import checksum
from morphoscale.store.folder import REPORT, RunFolder
from morphoscale.store.manifest import Manifest, PublishedTable
from morphoscale.store.step_records import StepRecord, last_tables
from morphoscale.wording import some

NOTICE = "results/OUT-OF-DATE.txt"

_UNKNOWN = "earlier settings, inputs or corrections"
_BANNER = b'<p class="banner" id="out-of-date"><b>Out of date.</b> %s</p>'
_OLD_BANNER = re.compile(_BANNER % b".*?")


def publish(
    folder: RunFolder,
    manifest: Manifest,
    records: Mapping[str, StepRecord],
    stale: Collection[str],
    *,
    verify: bool,
) -> None:
    """Put the tables of these `records` in results/. Those of `stale` steps stay as they are.

    With `verify`, a file that is there already is checked, and made anew if it is damaged.
    """
    before, tables = manifest.tables, {}
    made = last_tables({step: record.tables for step, record in records.items()})
    for name, (step, file) in made.items():
        there = before.get(name)
        if there and there.file == file and (not verify or _is_whole(folder, name, there)):
            tables[name] = there
        else:
            content = spreadsheet_csv(folder.steps.read_table(file))
            (folder.root / csv_path(name)).ensure(content)
            tables[name] = PublishedTable(step, file, checksum(content))
    # A table from an earlier format has no step, and waits for them all.
    waiting = {n: t for n, t in before.items() if t.step in stale or (stale and not t.step)}
    manifest.tables = waiting | tables
    for name in before.keys() - manifest.tables.keys():
        (folder.root / csv_path(name)).remove()
    mark_outdated(folder, manifest, records)


def mark_outdated(folder: RunFolder, manifest: Manifest, records: Mapping[str, StepRecord]) -> None:
    """Save the manifest, with a notice on all that is published and not from these `records`."""
    current = {file for record in records.values() for file in record.tables.values()}
    manifest.outdated = [name for name, t in manifest.tables.items() if t.file not in current]
    if "report" not in records and (folder.root / REPORT).exists():
        manifest.outdated.append("report")
    if not manifest.outdated:
        manifest.earlier_settings = {}
    folder.save(manifest)
    show_notices(folder, manifest)


def outdated(folder: RunFolder, manifest: Manifest) -> list[str]:
    """The manifest's, and what corrections that were made or undone since its run bear on."""
    changed = set(CorrectionFiles(folder.root).ids()) ^ set(manifest.corrections)
    kinds = {id.partition("-")[2].rpartition("-")[0] for id in changed}
    published = [*manifest.tables, *(["report"] if "report" in manifest.completed else [])]
    if kinds <= {"approve"}:
        touched = {"corrections"} if kinds else set()
    else:
        touched = set(published) - (set() if "exclude" in kinds else {"wells"})
    return list(dict.fromkeys([*manifest.outdated, *filter(touched.__contains__, published)]))


def show_notices(folder: RunFolder, manifest: Manifest) -> None:
    """Make results/ and the report say whether they are `outdated`."""
    old = outdated(folder, manifest)
    if names := [f"{name}.csv" for name in old if name != "report"]:
        text = "\n".join([f"These tables belong to {earlier(manifest)}.", "", *sorted(names), ""])
        (folder.root / NOTICE).ensure(text.encode())
    else:
        (folder.root / NOTICE).remove()
    with suppress(FileNotFoundError):
        page = _OLD_BANNER.sub(b"", (folder.root / REPORT).read_bytes(), count=1)
        if "report" in old:
            banner = _BANNER % escape(f"This report belongs to {earlier(manifest)}.").encode()
            page = page.replace(b"<header>", b"<header>" + banner, 1)
        (folder.root / REPORT).ensure(page)


def earlier(manifest: Manifest) -> str:
    """What outdated results belong to, and what to do about it."""
    old, new = flatten(manifest.earlier_settings), flatten(manifest.settings)
    differing = (k for k in old if old[k] != new.get(k) and not k.startswith("cluster."))
    changed = [f"{name} was {json.dumps(old[name], ensure_ascii=False)}" for name in differing]
    which = f"earlier settings ({some(changed)})" if changed else _UNKNOWN
    return f"{which}. `morphoscale resume` brings the run up to date"


def csv_path(name: str) -> str:
    return f"results/{name}.csv"


def _is_whole(folder: RunFolder, name: str, table: PublishedTable) -> bool:
    return folder.steps.is_whole({csv_path(name): table.csv})
