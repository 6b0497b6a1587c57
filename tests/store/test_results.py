import csv
import io

import pandas as pd

from morphoscale.store.location import Location
from morphoscale.store.results import Results, ResultStore, spreadsheet_csv

NAMES = ["=1+1", "+EGF", "-FGF2", "@home", "007", "NA", 'a,"b"', "µM"]


def test_formulas_are_disarmed_and_numbers_are_not():
    table = pd.DataFrame({"condition": NAMES, "=header": -1.5})
    rows = list(csv.reader(io.StringIO(spreadsheet_csv(table).decode())))
    assert rows[0] == ["condition", "'=header"]
    assert [row[0] for row in rows[1:]] == [f"'{name}" for name in NAMES[:4]] + NAMES[4:]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


def test_programs_get_the_users_text_back_unchanged(tmp_path):
    store = ResultStore(Location.of(tmp_path))
    store.write("screen", Results({"hits": pd.DataFrame({"condition": NAMES})}), "digest")
    assert store.read("hits")["condition"].tolist() == NAMES


def test_an_analysis_replaces_its_own_tables_and_no_others(tmp_path):
    store, table = ResultStore(Location.of(tmp_path)), pd.DataFrame({"a": [1]})
    for owner, names in [("screen", ["hits", "doses"]), ("sweep", ["sweep"]), ("screen", ["hits"])]:
        store.write(owner, Results(dict.fromkeys(names, table)), "digest")
        store.publish(owner)
    assert sorted(file.name for file in (tmp_path / "results").iterdir()) == [
        "hits.csv",
        "sweep.csv",
    ]
