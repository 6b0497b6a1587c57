"""Plate maps in workbooks, where a sheet may be a plate or one variable of a plate."""

from collections import Counter

from morphoscale.errors import InputError
from morphoscale.sources.plate_maps.layouts import UNNAMED, Record, sheet_records, split_plate
from morphoscale.sources.plate_maps.vocabulary import role_of
from morphoscale.sources.sheets import Rows
from morphoscale.wording import some


def workbook_records(path: str, sheets: dict[str, Rows]) -> tuple[list[Record], list[str]]:
    """The wells of all sheets, and a note on those that have none."""
    found = _sheet_by_sheet(path, sheets)
    unused = [title for title in sheets if title not in found]
    for title in unused:
        if role_of(title) and {"A", "B"} <= {next(filter(None, row), "") for row in sheets[title]}:
            raise InputError(f"{path}, sheet {title}: the grid is not headed 1, 2, 3 and so on.")
    notes = [f"Unused sheets of the plate map: {some(unused, 20)}."] if unused else []
    variables = {title: {n for r in records for n in r.values} for title, records in found.items()}
    counts = Counter(name for names in variables.values() for name in names)
    records = []
    for title, names in variables.items():
        plate, rest = split_plate(title)
        if not (plate and rest):
            plate = title if any(counts[name] > 1 for name in names) else ""
        records += [record._replace(plate=record.plate or plate) for record in found[title]]
    return _merged(records) if len(found) > 1 else records, notes


def _sheet_by_sheet(path: str, sheets: dict[str, Rows]) -> dict[str, list[Record]]:
    """A grid with no name takes its sheet's, if that is a variable's and not a plate's."""

    def read(title: str, is_variable: bool) -> list[Record]:
        name = split_plate(title)[1] if is_variable else ""
        return sheet_records(f"{path}, sheet {title}", sheets[title], name)

    roles = {title: role_of(split_plate(title)[1]) for title in sheets}
    found = {title: read(title, role not in (None, "replicate")) for title, role in roles.items()}
    if any(found[title] and role == "treatment" for title, role in roles.items()):
        unnamed = [t for t, records in found.items() if any(UNNAMED in r.values for r in records)]
        found |= {title: read(title, True) for title in unnamed}
    return {title: records for title, records in found.items() if records}


def _merged(records: list[Record]) -> list[Record]:
    """One record for each well. A sheet that is no plate's holds for every plate."""
    plates = list(dict.fromkeys(record.plate for record in records if record.plate)) or [""]
    merged: dict[tuple[str, str], Record] = {}
    clashes = []
    for record in records:
        for plate in [record.plate] if record.plate else plates:
            own = record._replace(plate=plate, values=dict(record.values))
            values = merged.setdefault((plate, record.well), own).values
            if any(values.setdefault(name, text) != text for name, text in own.values.items()):
                clashes.append(own)  # to be refused as a well that is listed twice
    return [*merged.values(), *clashes]
