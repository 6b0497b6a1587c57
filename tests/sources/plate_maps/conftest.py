import openpyxl
import pytest

from morphoscale.sources.plate_maps.read import read_plate_map
from morphoscale.sources.settings import InputSettings


@pytest.fixture
def read(tmp_path):
    def read(content, name="map.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_plate_map(str(tmp_path / name), InputSettings(**settings))

    return read


@pytest.fixture
def read_sheets(tmp_path):
    """Reads a workbook whose sheets are given as comma-separated text."""

    def read(sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, text in sheets.items():
            sheet = book.create_sheet(title)
            for line in text.splitlines():
                sheet.append(line.split(","))
        book.save(tmp_path / "map.xlsx")
        return read_plate_map(str(tmp_path / "map.xlsx"))

    return read
