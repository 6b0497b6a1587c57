"""Making corrections, by edits and from edited labels, and their files."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app
from morphoscale.corrections import Delete, Edit
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.importing import differences
from morphoscale.corrections.masks import correct_masks
from morphoscale.keys import FieldKey
from morphoscale.store.corrections import CorrectionFiles
from morphoscale.store.field import FieldStore
from morphoscale.store.location import Location

KEY = FieldKey("1", "A01", 1)
BEYOND = {"top": 90, "left": 0, "height": 10**6, "width": 10**3, "runs": f"0 {10**9}"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"kind": "delete", "frame": 0, "label": 9}, "Frame 0 has no mask 9"),
        ({"kind": "delete", "frame": 6, "label": 1}, "no frame 6. They go from 0 to 5"),
        ({"kind": "delete", "frame": 0, "label": 1, "well": "../B07"}, "has no plate 1, well"),
        ({"kind": "split", "frame": 0, "label": 1, "line": [[0, 20], [20, 20]]}, "does not cut"),
        ({"kind": "add", "frame": 0, "polygon": [[-9, 0], [-9, 5], [-2, 5]]}, "holds no pixel"),
        ({"kind": "add", "frame": 0, "region": BEYOND}, "reaches beyond the image"),
        ({"kind": "link", "parent": [0, 1], "child": {"frame": 1, "label": 9}}, "has no cell 9"),
        ({"kind": "unlink", "frame": 0, "label": 1}, "has no parent"),
        ({"kind": "approve", "frame": 0, "box": [20, 20, 10, 30]}, "box holds no pixel"),
        ({"kind": "name_state", "state": 1, "name": "round"}, "no states to name"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused_and_not_kept(uncorrected, edit, message):
    where = {} if edit["kind"] == "name_state" else {"well": "A01"}
    with pytest.raises(ms.InputError, match=message):
        uncorrected.open().corrections.add(TypeAdapter(Edit).validate_python(where | edit))
    assert not (uncorrected.out / "corrections").exists()


def test_edits_from_many_threads_are_all_kept_in_one_order(movies):
    corrections = movies.open().corrections
    edits = [Delete(well="A01", frame=0, label=label) for label in range(1, 7)]
    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(lambda edit: corrections.add(edit, update=False), edits))
    assert movies.open().corrections.list() == sorted(made, key=lambda each: each.made)
    assert not corrections.labels(KEY, 0).any()
    files = CorrectionFiles(Location.of(movies.out))
    from_a_slow_clock = made[0].model_copy(update={"made": made[0].made - timedelta(hours=1)})
    assert files.add([from_a_slow_clock]) == corrections.list()[-1:]
    corrections.undo(made[0], update=False)
    with pytest.raises(ms.InputError, match="undone already"):
        corrections.undo(made[0])


def test_a_file_may_be_saved_anew_but_not_changed(movies):
    run = movies.open()
    made = run.corrections.add(Delete(well="A01", frame=0, label=1), update=False)
    (file,) = (movies.out / "corrections").rglob("*.json")
    text = file.read_text()
    assert "Out of date" in CliRunner().invoke(app, ["status", run.path]).output
    resaved = json.dumps(json.loads(text), indent=4, sort_keys=True).replace("\n", "\r\n")
    file.write_bytes(resaved.encode("utf-8-sig"))
    (file.parent / f"._{file.name}").write_bytes(b"\0")
    assert run.corrections.list() == [made]
    faults = {
        "": "is damaged: it is not JSON",
        text[:-40]: "is damaged: it is not JSON",
        "[]": "is not a correction",
        text.replace('"delete"', '"remove"'): r"is not a correction \(edit: ",
        text.replace('"frame": 0', '"frame": 1'): "has been edited",
    }
    for content, fault in faults.items():
        file.write_text(content)
        with pytest.raises(ms.InputError, match=f"{file.name} {fault}"):
            run.corrections.list()
    with pytest.raises(ms.InputError, match="has been edited"):
        movies.run(overwrite=True)
    file.write_text(text)
    file.parent.rename(file.parent.with_name("A02_1"))
    with pytest.raises(ms.InputError, match=r"wrong folder. Move it to .*A01_1"):
        run.corrections.list()


def test_edited_labels_come_back_as_one_correction_for_each_mask(movies):
    run = movies.open()
    labels = run.labels("A01").compute()
    assert run.import_labels(np.where(labels, labels + 10, 0), "A01") == []
    labels[1][labels[1] == 1] = 0
    labels[1][movies.disc(40, 45, 5)] = 50
    labels[2][labels[2] == 3] = 2
    labels[4, :, 64:][labels[4, :, 64:] == 5] = 60
    tifffile.imwrite(movies.folder / "edited.tif", labels)
    made = run.import_labels(movies.folder / "edited.tif", "A01")
    assert [(each.kind, each.frame) for each in made] == [
        *[("delete", 1), ("add", 1), ("delete", 2), ("add", 2), ("add", 4)]
    ]
    np.testing.assert_array_equal(run.labels("A01"), labels)
    assert len(run.field_cells(KEY)) == 6 * 6
    assert run.import_labels(labels[4], "A01", frame=4) == []


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros((96, 128)), r"shape \(96, 128\), and the field's movie has \(6, 96, 128\)"),
        (np.full((6, 96, 128), 0.5), "not a label image"),
        (np.full((6, 96, 128), -1), "not a label image"),
        (np.full((6, 96, 128), np.nan), "not a label image"),
        (np.ones((6, 96, 128), bool), "not a label image"),
        (__file__, "cannot be read as a TIFF"),
    ],
)
def test_what_is_not_this_fields_labels_is_refused(uncorrected, labels, message):
    with pytest.raises(ms.InputError, match=message):
        uncorrected.open().import_labels(labels, "A01")


@given(st.lists(st.tuples(*map(st.integers, (0, 10, 10, 1), (9, 80, 110, 25))), max_size=8))
@settings(suppress_health_check=[HealthCheck.too_slow])
def test_any_brush_strokes_come_back_as_the_same_masks(uncorrected, strokes):
    edited = uncorrected.true_labels(0)
    for label, y, x, radius in strokes:
        edited[uncorrected.disc(y, x, radius)] = label
    field = CorrectedField(FieldStore(Location.of(uncorrected.out), KEY), [])
    labels, problems = correct_masks(field.labels(0), differences(field, edited, 0))
    pairs = set(zip(labels.ravel().tolist(), edited.ravel().tolist(), strict=True))
    assert (len(np.unique(labels)), len(np.unique(edited)), problems) == (
        len(pairs),
        len(pairs),
        {},
    )
    np.testing.assert_array_equal(labels > 0, edited > 0)
