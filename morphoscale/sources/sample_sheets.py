"""Sample sheets, which give each file or folder its treatment where there is no plate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from morphoscale.design.wells import MAX_ROWS, parse_well, well_name
from morphoscale.errors import InputError
from morphoscale.paths import absolute, suffix_of
from morphoscale.sources.files import read_bytes
from morphoscale.sources.images.samples import Sample
from morphoscale.sources.plate_maps.layouts import Record, looks_like_header
from morphoscale.sources.plate_maps.read import MAX_MAP_BYTES
from morphoscale.sources.plate_maps.treatments import COLUMNS, tabulate
from morphoscale.sources.plate_maps.vocabulary import PLATE, WELL, role_of, words_of
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import (
    WORKBOOKS,
    Rows,
    decode,
    find_header,
    header_key,
    is_total,
    read_workbook,
    split_rows,
)
from morphoscale.wording import some

_WELLS_ACROSS = 24
MAX_SAMPLES = MAX_ROWS * _WELLS_ACROSS

# From the surest. Each may be followed by "name".
_FILE = ("file", "files", "filepath", "path", "imagefile", "moviefile", "folder", "directory")
_PERHAPS_FILE = ("movie", "video", "stack", "image", "images", "sample", "sampleid", "")
_SCENE = ("scene", "series")
_REPLICATE = {"replicate", "rep", "repeat", "dish", "biorep", "techrep"}


class SampleRows(NamedTuple):
    """A table with a column of files, from its header on."""

    path: str
    rows: Rows
    first_row: int
    semicolons: bool = False
    notes: Sequence[str] = ()

    @property
    def names_wells(self) -> bool:
        return looks_like_header(self.rows[0]) == 2

    @property
    def names_files(self) -> bool:
        """Unlike a column such as `sample`, which in a plate map is only a description."""
        return any(header_key(cell).removesuffix("name") in _FILE for cell in self.rows[0])


def find_sample_rows(path: str) -> SampleRows | None:
    """The table in a CSV file or workbook that has a column of files, if there is one."""
    path = absolute(path)
    if suffix_of(path) == ".platemap":
        return None
    content, semicolons = read_bytes(path, MAX_MAP_BYTES), False
    if suffix_of(path) in WORKBOOKS:
        sheets = {title: rows for title, rows in read_workbook(path, content).items() if rows}
    else:
        text = decode(content, path)
        delimiter = find_header(path, text, _header_score).delimiter
        sheets, semicolons = {"": list(split_rows(path, text, delimiter))}, delimiter == ";"
    scored = [
        (_header_score(cells), -order, -number, title)
        for order, (title, rows) in enumerate(sheets.items())
        for number, cells in enumerate(rows[:100])
    ]
    score, _, start, title = max(scored, default=(0, 0, 0, ""))
    if not score or _file_column(sheets[title][-start]) is None:
        return None
    others = [name for name, rows in sheets.items() if name != title and any(map(any, rows))]
    notes = [f"Sheets that are not used: {some(others)}."] * bool(others)
    return SampleRows(path, sheets[title][-start:], 1 - start, semicolons, notes)


def read_samples(sheet: SampleRows, settings: InputSettings) -> tuple[list[Sample], pd.DataFrame]:
    """Each row as a sample in a well, and the plate map of those wells.

    A replicate is a well, so rows of one treatment and one replicate are the fields of a well.
    """
    samples, records = map(list, zip(*_rows(sheet), strict=True))
    table = tabulate(sheet.path, records, settings, sheet.semicolons)
    if (table["condition"] == "").all():
        raise InputError(f"{sheet.path} gives no sample a condition. Fill in that column.")
    notes = [*table.attrs["notes"], *sheet.notes]
    wells = {} if sheet.names_wells else _replicate_wells(table)
    samples = [s._replace(well=wells.get((s.plate, s.well), s.well)) for s in samples]
    names: dict[tuple[str, str], list[str]] = {}
    for sample in samples:
        name = sample.name + f", scene {sample.scene}" * bool(sample.scene)
        names.setdefault((sample.plate, sample.well), []).append(name)
    held = [
        "; ".join(names.get(key, ())) for key in zip(table["plate"], table["well"], strict=True)
    ]
    table = table.assign(sample=held).query("sample != ''").reset_index(drop=True)
    listed = some((f"{row.well} is {row.sample}" for row in table.itertuples()), 8)
    table.attrs["notes"] = [f"Each replicate in the sample sheet is a well: {listed}.", *notes]
    return samples, table


def _header_score(cells: list[str]) -> float:
    """A plate map's header wins over a line above it that happens to say "file"."""
    if len(set(cells) - {""}) < 2:
        return 0
    if _file_column(cells) is None:
        return 1.5 * bool(looks_like_header(cells))
    has_treatment = any(role_of(cell) in ("treatment", "dose", "factor") for cell in cells)
    return 2 if has_treatment or looks_like_header(cells) else 1


def _file_column(header: Sequence[str]) -> int | None:
    keys = [header_key(cell).removesuffix("name") if header_key(cell) else None for cell in header]
    return next((keys.index(name) for name in _FILE + _PERHAPS_FILE if name in keys), None)


def _rows(sheet: SampleRows) -> list[tuple[Sample, Record]]:
    found = list(_each_row(sheet))
    if not found:
        raise InputError(f"{sheet.path} lists no files.")
    return found


def _each_row(sheet: SampleRows) -> Iterator[tuple[Sample, Record]]:
    header, *body = sheet.rows
    keys = list(map(header_key, header))
    if twice := [name for name in header if name and keys.count(header_key(name)) > 1]:
        raise InputError(f'{sheet.path} has two columns named "{twice[0]}". Rename or remove one.')
    known = (
        next((i for i, key in enumerate(keys) if key in n), None) for n in (PLATE, WELL, _SCENE)
    )
    own = [_file_column(header), *known]
    counts = Counter[str]()
    for number, cells in enumerate(body, sheet.first_row + 1):
        where, padded = f"{sheet.path}, row {number}", cells + [""] * len(header)
        name, plate, well, scene = ("" if i is None else padded[i] for i in own)
        is_remark = len(set(cells) - {""}) < 2 and (not name or name.startswith("#"))
        if is_remark or cells == header or (is_total(cells) and cells is body[-1]):
            continue
        if fault := _fault(name, well, scene, any(cells[len(header) :])):
            raise InputError(f"{where} {fault}.")
        if own[1] is not None and not plate:
            raise InputError(f"{where}: the plate is blank. Fill it in on every row.")
        if counts[plate] == MAX_SAMPLES:
            raise InputError(
                f"{where}: over {MAX_SAMPLES:,} samples. Part them with a plate column."
            )
        # A row's place gives its well, so that editing or adding a row moves no other.
        well = parse_well(well) or well_name(*divmod(counts[plate], _WELLS_ACROSS))
        counts[plate] += 1
        values = {
            title or f"column {i + 1}": padded[i]
            for i, title in enumerate(header)
            if i not in own and (title or padded[i])
        }
        sample = Sample(where, name, int(float(scene)) if scene else None, plate, well)
        yield sample, Record(where, plate, well, values)


def _fault(name: str, well: str, scene: str, is_long: bool) -> str:
    if not name:
        return "names no file or folder"
    if well and not parse_well(well):
        return f'has "{well}", which is not a well such as B02'
    if scene and not (scene.removesuffix(".0").isdecimal() and float(scene)):
        return f'has the scene "{scene}". Scenes are counted from 1'
    return "has more cells than the header. Put quotes around a value with a comma" * is_long


def _replicate_wells(table: pd.DataFrame) -> dict[tuple[str, str], str]:
    """For each row's own well, the first well of the same treatment and replicate."""
    units = [name for name in table.columns if role_of(name) == "replicate"]
    named = [name for name in units if _REPLICATE.intersection(words_of(name))]
    rows = table[(table[named] != "").any(axis=1)]
    same = [name for name in COLUMNS if name != "well"] + units
    first = rows.groupby(same, dropna=False)["well"].transform("first")
    return dict(zip(zip(rows["plate"], rows["well"], strict=True), first, strict=True))
