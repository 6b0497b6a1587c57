"""A run, the functions on NumPy and pandas, and the functions on Dask all give the same."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import morphoscale as ms
from morphoscale.analysis.states.state_model import STATE_COLUMNS
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

KEY = ["plate", "well", "field", "frame", "label"]
WELLS = ["A01", "A02", "A03", "A04"]


def bright(mask, image):
    return (image[mask] > 120).mean()


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes") / "screen"
    write_screen(folder, ScreenSpec(wells=4, fields=1, frames=9, cells=10, size=(192, 224)))
    (folder / "map.csv").write_text("well,condition\nA1,DMSO\nA2,drug\nA3,DMSO\nA4,drug\n")
    return folder


@pytest.fixture(scope="module")
def run(screen, client):
    return ms.run(
        screen / "images",
        screen / "out",
        plate_map=screen / "map.csv",
        control="DMSO",
        extra_properties=[bright],
        settings={"embed.length": 3, "track.max_gap_frames": 1},
        until="analyze",
        client=client,
        progress=False,
    )


@pytest.fixture(scope="module")
def movies(screen):
    return [ms.read_movie(screen / "images", well) for well in WELLS]


@pytest.fixture(scope="module")
def scale(movies):
    return ms.calibrate(movies)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("morphoscale.api.movies._MOST_BLOCK_FRAMES", 2)


def never(*_, **__):
    raise AssertionError("something was computed")


def cells_of(movie, scale):
    labels = ms.segment_cells(movie, scale=scale)
    features = ms.measure_cells(movie, labels, scale=scale, extra_properties=[bright])
    links = ms.track_cells(movie, labels, scale=scale, max_gap_frames=1)
    return labels, features.merge(links, on=["frame", "label"])


def in_order(table):
    return table.sort_values([name for name in KEY if name in table], ignore_index=True)


def test_the_calibration_is_the_runs(run, scale):
    assert scale.model_dump(mode="json") == run.manifest.calibration


def test_arrays_give_the_runs_labels_and_cells(run, movies, scale):
    labels, cells = cells_of(movies[1].compute(), scale)
    assert isinstance(labels, np.ndarray)
    np.testing.assert_array_equal(labels, run.labels("A02"))
    expected = run.field_cells(run.fields[1]).drop(columns=["plate", "well", "field", "time_h"])
    assert_frame_equal(cells, expected.drop(columns=STATE_COLUMNS), check_exact=True)


@pytest.mark.parametrize("chunks", [(1, -1, -1), (4, 50, 70), -1])
def test_any_chunking_is_lazy_and_gives_the_same_on_the_users_client(movies, client, chunks):
    movie = movies[0].compute()
    with dask.config.set(scheduler=never):
        lazy = cells_of(da.from_array(movie, chunks), None)
    assert isinstance(lazy[0], da.Array)
    assert isinstance(lazy[1], dd.DataFrame)
    labels, cells = (client.compute(each).result() for each in lazy)
    expected = cells_of(movie, None)
    np.testing.assert_array_equal(labels, expected[0])
    assert_frame_equal(in_order(cells), expected[1], check_exact=True)


def test_a_movie_that_is_persisted_on_the_cluster_will_do(movies, scale, client):
    movie = client.persist(movies[0])
    cells = client.compute(cells_of(movie, scale)[1]).result()
    assert_frame_equal(in_order(cells), cells_of(movies[0].compute(), scale)[1])


def test_measuring_and_tracking_segment_each_frame_once(movies, scale, tmp_path):
    def threshold(image):
        with (tmp_path / "calls").open("a") as calls:
            calls.write(".")
        return image < 80

    labels = ms.segment_cells(movies[0], model=threshold)
    features, links = (f(movies[0], labels) for f in (ms.measure_cells, ms.track_cells))
    assert len(features.merge(links, on=["frame", "label"]).compute())
    assert (tmp_path / "calls").read_text() == "." * 9


def test_a_missed_scan_has_no_cells_and_no_step_crosses_it(movies, scale):
    movie = movies[0].compute()
    movie[4] = 0
    _, cells = cells_of(da.from_array(movie), scale)
    cells = cells.compute()
    assert 4 not in set(cells["frame"])
    assert cells.loc[cells["frame"] == 5, "step_px"].isna().all()


@pytest.fixture(scope="module", params=["pandas", "by field", "scrambled"])
def cells(request, run):
    if request.param == "by field":
        return run.cells()
    table = run.cells().compute().sample(frac=1, random_state=0, ignore_index=True)
    return table if request.param == "pandas" else dd.from_pandas(table, 3)


def test_tables_give_the_runs_snippets_states_and_hits(run, screen, cells):
    model = ms.fit_embedding(cells, length=3)
    assert "bright" in model.features
    with dask.config.set(scheduler=never):
        snippets = model.transform(cells)
    assert type(snippets) is type(cells)
    expected = run.snippets().compute().drop(columns=["condition", "state"])
    assert_frame_equal(in_order(dask.compute(snippets)[0]), in_order(expected), check_dtype=False)
    design = ms.PlateDesign.read(screen / "map.csv", control="DMSO")
    states = ms.find_states(cells, model, design, frames=run.table("frames"))
    labelled = in_order(dask.compute(states.transform(cells))[0])
    assert_frame_equal(labelled, in_order(run.cells()[list(labelled)].compute()), check_dtype=False)
    assert {"occupancy", "transitions", "state_tests"} <= states.tables.keys()
    for name in states.tables:
        ours, theirs = (each.table(name).convert_dtypes() for each in (states, run))
        assert_frame_equal(ours, theirs, obj=name)
    assert_frame_equal(ms.call_hits(cells, model, design), run.table("hits"))


def test_one_movie_needs_no_key_design_or_motion():
    frame, label = np.divmod(np.arange(600), 20)
    size = 10 * (label % 2) + np.random.default_rng(0).normal(size=600)
    links = {"parent_frame": frame - 1, "parent_label": label + 1}
    cells = pd.DataFrame({"frame": frame, "label": label + 1, **links, "size": size})
    states = ms.find_states(cells, ms.fit_embedding(cells, length=2), interval_min=30, count=2)
    assert states.table("states")["share"].tolist() == [0.5, 0.5]
    assert states.table("occupancy")["time_h"].max() == 14.5


BLANK = np.zeros((2, 8, 8), np.uint8)
TWICE = pd.DataFrame({"frame": 0, "label": [1, 1], "parent_frame": -1, "parent_label": 0, "a": 1.0})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.segment_cells(BLANK[0]), r"axes \(t, y, x\)"),
        (lambda: ms.measure_cells(BLANK, BLANK[:1]), r"and its labels \(1, 8, 8\)"),
        (lambda: ms.measure_cells(BLANK, BLANK - 0.5), "The labels hold the value -0.5"),
        (
            lambda: ms.track_cells(BLANK, BLANK, max_gap=1),
            "max_gap is not a setting.*max_gap_frames",
        ),
        (
            lambda: ms.segment_cells(BLANK + 1, model=np.ravel),
            r"ravel gave an array of shape \(64,\)",
        ),
        (lambda: ms.fit_embedding(TWICE.drop(columns="parent_frame")), "Merge those of"),
        (lambda: ms.fit_embedding(TWICE), "has a label twice"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(call, message):
    with pytest.raises(ms.InputError, match=message):
        call()


def test_a_movie_must_be_named_among_several(screen):
    with pytest.raises(ms.InputError, match=r"has 4 such movies.*well A01"):
        ms.read_movie(screen / "images")


def test_a_run_shows_itself_and_its_figures(run):
    from matplotlib.figure import Figure

    html = run._repr_html_()
    assert "4 wells" in html
    assert "<td>drug</td>" in html
    assert {"cell_counts", "states_over_time", "density_and_flow"} <= set(run.figures)
    figure = run.figure("cell_counts")
    assert isinstance(figure, Figure)
    means = run.table("frames").query("well in ['A01', 'A03']").groupby("frame")["n_cells"].mean()
    assert any(np.array_equal(line.get_ydata(), means) for line in figure.axes[0].lines)
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(ms.InputError, match=r'no figure "map".*cell_counts'):
        run.figure("map")
