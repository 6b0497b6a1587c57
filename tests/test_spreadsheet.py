import csv
import io

import pandas as pd

from morphoscale.spreadsheet import spreadsheet_csv
from morphoscale.store.location import Location
from morphoscale.store.step_records import StepRecords

NAMES = ["=1+1", "+EGF", "-FGF2", "@home", "007", "NA", 'a,"b"', "µM"]


def test_formulas_are_disarmed_and_numbers_are_not():
    table = pd.DataFrame({"condition": NAMES, "=header": -1.5})
    rows = list(csv.reader(io.StringIO(spreadsheet_csv(table).decode())))
    assert rows[0] == ["condition", "'=header"]
    assert [row[0] for row in rows[1:]] == [f"'{name}" for name in NAMES[:4]] + NAMES[4:]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


def test_programs_get_the_users_text_back_unchanged(tmp_path):
    records = StepRecords(Location.of(tmp_path))
    files = records.write_tables({"hits": pd.DataFrame({"condition": NAMES})})
    assert records.read_table(files["hits"])["condition"].tolist() == NAMES
