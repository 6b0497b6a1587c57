"""Corrections of a run that has its states and its report. tests/corrections has the rest."""

import pandas as pd

import morphoscale as ms
from morphoscale.corrections import Exclude, Merge, NameState


def test_states_are_carried_until_a_run_refits_them_and_their_names_follow(done):
    run, report = ms.open(done.out), done.out / "report.html"
    key, page = run.fields[0], report.read_bytes()
    before = run.field_cells(key)
    labels = before.query("frame == 3 and state > 0")["label"].tolist()[:2]
    edit = Merge(well=key.well, frame=3, labels=labels)

    made = run.corrections.add(edit)
    after = run.field_cells(key).merge(before, on=["frame", "label"], suffixes=("", "_before"))
    merged = (after["frame"] == 3) & after["label"].isin(labels)
    assert (len(after), after["state"][merged].item()) == (len(before) - 1, 0)
    assert (after["state"] == after["state_before"])[~merged].all()
    assert {"hits", "report"} <= set(run.outdated)
    assert b"Out of date." in report.read_bytes()

    run.corrections.undo(made)
    pd.testing.assert_frame_equal(run.field_cells(key), before, check_exact=True)
    assert (run.outdated, report.read_bytes()) == ([], page)

    run.corrections.add(NameState(state=1, name="spread"))
    assert run.corrections.state_names() == {1: "spread"}
    run.corrections.add(edit)
    run.corrections.add(Exclude(well=run.fields[1].well, field=1, frame=5), update=False)
    run = done.again(until="analyze")
    assert run.table("states")["name"].tolist().count("spread") == 1
    assert run.table("corrections")["applied"].tolist() == [True] * 3
    assert run.field_cells(key).query("frame == 3 and label in @labels")["state"].item() > 0
    assert run.outdated == ["report"]
