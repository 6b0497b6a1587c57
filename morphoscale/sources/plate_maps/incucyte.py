"""Incucyte's `.PlateMap` files."""

from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from morphoscale.design.wells import join_well
from morphoscale.errors import InputError
from morphoscale.sources.plate_maps.layouts import Record


class _Item(NamedTuple):
    name: str
    description: str
    dose: str


def incucyte_records(path: str, content: bytes) -> list[Record]:
    """The wells of an Incucyte `.PlateMap`. The condition is the compounds' display names."""
    try:
        wells = fromstring(content).iterfind("wellStore/wells/well")
        items = {
            _incucyte_well(well): _items(well)
            for well in wells
            if well.find("*/wellItem") is not None
        }
    except (ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not an Incucyte plate map ({error}).") from None
    doses = defaultdict(set)
    for kinds in items.values():
        for compound in kinds["Compound"]:
            doses[compound.name].add(compound.dose)
    records = []
    for well, kinds in items.items():
        # In a combination the dose is that of the compound that is titrated.
        compounds = sorted(kinds["Compound"], key=lambda item: (-len(doses[item.name]), item.name))
        names = [c.name for c in compounds[:1]] + [f"{c.name} {c.dose}" for c in compounds[1:]]
        cells, growth = (
            " + ".join(i.name for i in kinds[k]) for k in ("CellType", "GrowthCondition")
        )
        without = "untreated" if doses else ", ".join(filter(None, (cells, growth)))
        values = {
            "condition": " + ".join(names) or without,
            "dose": compounds[0].dose if compounds else "",
            "description": " + ".join(compound.description for compound in compounds),
            "cell_type": cells,
            "growth_condition": growth,
        }
        records.append(Record(f"{path}, well {well}", "", well, values))
    return records


def _incucyte_well(well: Element) -> str:
    row, column = (str(int(well.attrib[axis]) + 1) for axis in ("row", "col"))
    if name := join_well(row, column):
        return name
    raise ValueError(f"no plate has row {row}, column {column}")


def _items(well: Element) -> dict[str, list[_Item]]:
    kinds = defaultdict(list)
    for item in well.iterfind("items/wellItem"):
        for reference in item.iterfind("referenceItem"):
            description, amount = reference.get("description", ""), item.get("concentration")
            dose = f"{amount} {item.get('concentrationUnits', '')}".strip() if amount else ""
            name = reference.get("displayName") or description
            kinds[item.attrib["type"]].append(_Item(name.strip(), description, dose))
    return kinds
