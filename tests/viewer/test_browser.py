"""The viewer as a biologist uses it, in headless Chromium on a laptop's screen."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from playwright.sync_api import expect
from scipy import ndimage

import morphoscale as ms
from morphoscale.keys import FieldKey
from morphoscale.report import words
from morphoscale.report.style import state_colour
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

KEY = FieldKey("1", "A02", 1)


@pytest.fixture(scope="module")
def cells(screen_run):
    return screen_run.field_cells(KEY)


@pytest.fixture(scope="module")
def lasting(cells):
    """A cell that is in every frame and has a state, by frame."""
    whole = cells.groupby("track_id").filter(lambda own: (own["state"] > 0).sum() == 8)
    return whole[whole["track_id"] == whole["track_id"].min()].set_index("frame")


@pytest.fixture(scope="module")
def family_run(tmp_path_factory, client):
    """From a table: a cell that moves right and divides in frame 3, and one that stays."""
    folder = tmp_path_factory.mktemp("family")
    rows = [(1, 0, t, 50, 10 + 10 * t) for t in range(3)] + [(4, 0, t, 0, 0) for t in range(6)]
    rows += [(n, 1, t, 50 + (n - 2.5) * 10 * t, 10 + 10 * t) for n in (2, 3) for t in range(3, 6)]
    table = pd.DataFrame(rows, columns=["track", "parent", "frame", "y", "x"])
    table.to_csv(folder / "tracks.csv", index=False)
    how = {"until": "track", "client": client, "progress": False}
    return ms.run(folder / "tracks.csv", folder / "out", **how)


@pytest.fixture(scope="module")
def browser(screen_run, family_run, browser):
    """The runs are made before Playwright takes the thread's event loop."""
    return browser


def at(look, places, pane=0):
    """The canvas's colours at (y, x) places of the image."""
    box, pixels = look.canvas(pane).bounding_box(), look.pixels(pane)
    x, y = look.point(*np.transpose(places), pane)
    return pixels[(y - box["y"]).astype(int), (x - box["x"]).astype(int)]


def likeness(look, image, pane=0):
    places = np.argwhere(np.ones(image.shape))[::7]
    return np.corrcoef(at(look, places, pane)[:, 0], image[tuple(places.T)])[0, 1]


def outline_colours(look, labels):
    """For each mask, the commonest colour along its upper side."""
    found = {}
    for label in np.unique(labels[labels > 0]):
        mask = labels == label
        upper = np.argwhere(mask[1:] & (labels[:-1] == 0) & ~np.roll(mask, 1, 0)[1:])
        if len(upper) > 10:
            colours = pd.Series(map(tuple, at(look, upper + np.array([0.5, 0]))))
            found[label] = np.array(colours.mode()[0])
    return found


def test_from_the_hit_list_to_a_treated_well_playing_in_step_with_a_control(
    look, page, served, screen_run, awkward
):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    look.open(served, "plate")
    hit, entry = screen_run.table("hits").iloc[0], page.get_by_role("listitem")
    assert entry.get_by_role("heading").inner_text() == awkward
    assert (
        f"effect {hit['effect']:.1f} SD, q = {words.p_value(hit['q_value'])}" in entry.inner_text()
    )
    entry.get_by_role("link", name="Watch beside a control").click()
    page.get_by_role("button", name="Play").click()
    wells = look.place()["well"], look.place()["beside"]
    assert wells[0] in ("A02", "A04")
    assert wells[1] in ("A01", "A03")
    seen = page.evaluate("""async () => {
        const seen = new Set();
        for (let waited = 0; seen.size < 8 && waited < 3600; waited++) {
            await new Promise(requestAnimationFrame);
            const clocks = [...document.querySelectorAll(".clock")];
            const times = clocks.map((clock) => clock.textContent.split(" h")[0]);
            if (times[0]) seen.add(times.join());
        }
        return [...seen];
    }""")
    assert sorted(seen) == sorted(f"{frame / 2:g},{frame / 2:g}" for frame in range(8))
    page.get_by_role("slider", name="Frame").fill("5")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.get_by_label("Outlines").uncheck()
    page.get_by_label("Tails").select_option("none")
    look.settle()
    for pane, well in enumerate(wells):
        movie = screen_run.movie(well).compute()
        assert likeness(look, movie[5], pane) > 0.95 > likeness(look, movie[4], pane)
    assert page.locator("figcaption").first.inner_text() == f"{wells[0]} · {awkward}"
    assert page.locator("[onerror]").count() == 0
    assert all(url.startswith(served.url) for url in asked)


def test_from_the_plate_to_a_well_by_keyboard_and_back(look, page, served, screen_run):
    look.open(served, "plate")
    page.get_by_label("Colour by").select_option("Cell count")
    counts = screen_run.table("well_qc").set_index("well")["n_cells"].map(words.number)
    assert page.locator(".grid a b").all_inner_texts() == counts.tolist()
    page.get_by_label("Colour by").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("row", name="Cell count")).to_contain_text(counts["A03"])
    share = screen_run.table("well_states").query("well == 'A03' and state == 2")["cell_share"]
    assert page.get_by_role("row", name="state 2").locator("td").inner_text() == words.percent(
        share.item()
    )
    page.go_back()
    expect(page.get_by_label("Colour by")).to_have_value("n_cells")


def test_outlines_lie_on_the_masks_coloured_by_state_track_or_feature(
    look, page, served, screen_run, cells
):
    labels, by_frame = screen_run.labels("A02").compute(), cells.set_index(["frame", "label"])
    look.open(served, "movie", well="A02", frame=4, tails=0)
    colours = outline_colours(look, labels[4])
    states = by_frame.loc[4].loc[list(colours), "state"]
    assert {1, 2} <= set(states)
    for label, state in states.items():
        expected = to_rgb(state_colour(state) if state else "white")
        np.testing.assert_allclose(colours[label] / 255, expected, atol=0.12)

    page.get_by_label("Colour by").select_option("area (µm²)")
    look.settle()
    lightness = pd.Series(outline_colours(look, labels[4])).map(lambda rgb: rgb @ [3, 6, 1])
    assert lightness.corr(by_frame.loc[4, "area_px"]) > 0.9

    page.get_by_label("Colour by").select_option("track")
    by_track = []
    for frame in (4, 5):
        page.get_by_role("slider", name="Frame").fill(str(frame))
        look.settle()
        colours = pd.DataFrame(outline_colours(look, labels[frame])).T
        by_track.append(colours.rename(by_frame.loc[frame, "track_id"]))
    assert (by_track[0] - by_track[1]).abs().max(axis=None) < 40 < by_track[0].std().min()


def test_zoom_pan_and_contrast_are_in_an_address_that_outlasts_a_restart(
    look, page, served, serve, screen_run, lasting
):
    look.open(served, "movie", well="A02", frame=2, outlines=0)
    y, x = lasting.loc[2, ["y", "x"]]
    pointer = np.round(look.point(y, x))
    page.mouse.move(*pointer)
    page.mouse.wheel(0, -500)
    expect(page).to_have_url(re.compile("span"))
    np.testing.assert_allclose(look.point(y, x), pointer, atol=3)
    page.mouse.down()
    page.mouse.move(*(moved := np.add(pointer, [-40, 25])), steps=2)
    page.mouse.up()
    np.testing.assert_allclose(look.point(y, x), moved, atol=3)
    look.settle()
    unit, length = page.locator(".ruler").inner_text().split()[::-1]
    drawn = look.point(0, float(length) / 0.5)[0] - look.point(0, 0)[0]
    assert (unit, page.locator(".ruler i").bounding_box()["width"]) == (
        "µm",
        pytest.approx(drawn, abs=1),
    )

    before = look.pixels()
    page.get_by_label("White").press("PageDown")
    page.mouse.click(*look.point(y, x))
    look.settle()
    assert look.pixels().mean() > before.mean() + 10
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    sent, seen = page.evaluate("navigator.clipboard.readText()"), look.pixels()
    assert sent == page.url
    panel = page.locator("aside").inner_text()
    page.goto(
        sent.replace(served.url, serve(screen_run.path).url).replace("127.0.0.1", "localhost")
    )
    look.settle()
    np.testing.assert_array_equal(look.pixels(), seen)
    assert page.locator("aside").inner_text() == panel


def test_a_cell_shows_its_filmstrip_traces_and_path_and_is_followed(look, page, served, lasting):
    look.open(served, "movie", well="A02", frame=1, tails=0)
    page.mouse.click(*look.point(*lasting.loc[1, ["y", "x"]]))
    look.settle()
    panel = page.get_by_role("region", name="Cell")
    assert panel.get_by_role("heading").inner_text() == f"Track {lasting['track_id'][0]} in A02"
    strip = panel.get_by_role("group", name="Filmstrip").get_by_role("img")
    assert strip.evaluate_all("all => all.map(each => each.naturalWidth)") == [120] * 8
    expect(panel.get_by_role("img", name="path on the map")).to_have_accessible_name(
        "The cell's path on the map of all snippets, through 6 places"
    )
    strip.nth(6).click()
    panel.get_by_label("Another trace").select_option("elongation")
    look.settle()
    now = lasting.loc[6]
    values = now["area_px"] / 4, now["step_px"] / 2, now["elongation"]
    assert panel.locator("figcaption b").all_inner_texts() == list(map(words.number, values))
    haloed = look.pixels()
    trace = panel.get_by_role("img", name="area (µm²) over time")
    trace.locator(".thread").click(position={"x": 1, "y": 1}, force=True)
    assert int(look.place()["frame"]) < 3
    page.get_by_role("slider", name="Frame").fill("6")
    panel.get_by_role("button", name="Close").click()
    look.settle()
    box, halo = look.canvas().bounding_box(), np.argwhere((haloed != look.pixels()).any(axis=2))
    middle = np.add(halo.mean(axis=0)[::-1], (box["x"], box["y"]))
    np.testing.assert_allclose(middle, look.point(now["y"], now["x"]), atol=6)


def test_the_view_keeps_up_with_a_chosen_cell(look, page, served, lasting):
    y, x = lasting.loc[0, ["y", "x"]]
    look.open(served, "movie", well="A02", cell=f"0-{lasting['label'][0]}", y=y, x=x, span=1)
    far = np.hypot(lasting["y"] - y, lasting["x"] - x).idxmax()
    page.get_by_role("slider", name="Frame").fill(str(far))
    look.settle()
    assert float(look.place()["y"]) == pytest.approx(lasting["y"][far], abs=0.01)


def test_the_movie_works_by_keyboard_alone(look, page, served, cells):
    look.open(served, "movie", well="A02")
    look.canvas().focus()
    for key in ("End", "ArrowLeft", "+", "]", "]"):
        page.keyboard.press(key)
        look.settle()
    cell = cells.query("frame == 6").iloc[1]
    assert look.place()["cell"] == f"6-{cell['label']}"
    expect(page.get_by_role("status")).to_contain_text(f"track {cell['track_id']}")
    for key in ("Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert look.place()["cell"] == f"6-{cell['label']}"
    for key in ("Escape", "0", "Home"):
        page.keyboard.press(key)
    assert look.place() == {"page": "movie", "well": "A02", "frame": "0"}
    page.keyboard.press("Space")
    expect(look.canvas()).to_have_accessible_name(re.compile("frame [1-7]"))


def test_points_picked_on_a_plot_lead_to_their_cells(look, page, served, screen_run):
    look.open(served, "plot")
    assert page.locator(".chart text").all_text_contents()[-2:] == ["UMAP 1", "UMAP 2"]
    page.locator(".chart").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".gallery img").first).to_be_visible()
    page.get_by_label("Across").select_option("area (µm²)")
    look.settle()
    box = page.locator(".chart").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"])
    page.mouse.up()
    look.settle()
    least = float(look.place()["box"].split("_")[0])
    placed = screen_run.cells().compute().merge(screen_run.snippets().compute())
    large = placed[placed["area_px"] / 4 >= least]
    assert 0 < len(large) < len(placed)
    assert page.get_by_role("heading", level=2).inner_text().startswith(f"{len(large)} picked")
    page.locator(".gallery a").last.click()
    expect(page.locator(".cell figcaption b").first).not_to_be_empty()
    frame, label = map(int, (place := look.place())["cell"].split("-"))
    cell = large.set_index(["well", "frame", "label"]).loc[place["well"], frame, label]
    assert page.locator(".cell figcaption b").first.inner_text() == words.number(
        cell["area_px"] / 4
    )


def test_a_table_of_tracks_has_tails_and_a_lineage_tree(look, page, serve, family_run):
    def blobs():
        return ndimage.label(look.pixels().min(axis=2) < 200, np.ones((3, 3)))[1]

    look.open(serve(family_run.path), "movie", well="A01", frame=5, tails=0)
    assert blobs() == 3
    page.get_by_label("Tails").select_option("8 frames")
    look.settle()
    assert blobs() == 2  # the sisters' tails meet in their mother
    page.get_by_role("slider", name="Frame").fill("1")
    look.settle()
    box = look.canvas().bounding_box()
    y, x = np.argwhere(look.pixels().min(axis=2) < 200)[-1]
    page.mouse.click(box["x"] + int(x), box["y"] + int(y))
    expect(page.get_by_role("img", name="Lineage tree with 1 division")).to_be_visible()
    expect(page.locator(".cell .facts")).to_contain_text("divides")
    page.get_by_role("button", name="Daughter 2").click()
    look.settle()
    assert look.place()["frame"] == "3"
    assert page.get_by_role("group", name="Filmstrip").get_by_role("img").count() == 6
    page.get_by_role("button", name="Mother").click()
    assert look.place()["frame"] == "2"


def test_an_open_page_follows_a_run_to_its_end(look, page, serve, run_copy):
    folder = RunFolder(Location.of(run_copy))
    whole = folder.manifest()
    folder.save(whole.model_copy(update={"completed": ["ingest"], "groups": [], "tables": {}}))
    look.open(serve(run_copy), "movie", well="A02", frame=3)
    assert 'not completed "calibrate"' in page.locator("#notices").inner_text()
    assert page.get_by_role("row", name="state 1").count() == 0
    folder.save(whole)
    expect(page.get_by_role("row", name="state 1")).to_be_visible(timeout=30_000)
    assert (page.locator("#notices").inner_text(), look.place()["frame"]) == ("", "3")


def test_a_mistyped_address_is_explained_or_put_right(look, page, served):
    look.open(served, "movie", well="<b>Z9")
    assert page.locator("main").inner_text() == "This run has no well <b>Z9 on plate 1."
    look.open(served, "movie", well="A02", frame=99, span="x", y="1e99", colour="tea", cell="0-999")
    expect(look.canvas()).to_have_accessible_name(re.compile("frame 7"))
    expect(page.get_by_role("status")).to_contain_text("no measured cell 999")


@pytest.mark.parametrize("name", ["plate", "movie", "plot"])
def test_a_page_fits_a_laptop_with_no_scroll_box_and_names_all_that_it_shows(
    look, page, served, lasting, name
):
    cell = f"0-{lasting['label'][0]}"
    look.open(served, name, well="A02", beside="A01", cell=cell, box="-99_-99_99_99")
    faults = page.evaluate("""() => {
        const all = (selector) => [...document.querySelectorAll(selector)];
        const named = (e) => e.ariaLabel || e.alt || e.labels?.length || e.querySelector("[alt]")
            || (e.matches("a, button") && e.textContent);
        return [
            ...all("body *").filter((e) => /auto|scroll/.test(getComputedStyle(e).overflow)),
            ...all("body *").filter((e) => e.getBoundingClientRect().right > innerWidth),
            ...all(".stage *").filter((e) => e.getBoundingClientRect().bottom > innerHeight),
            ...all("img, svg, canvas, a, button, input, select").filter((e) => !named(e)),
        ].map((e) => e.outerHTML.slice(0, 80));
    }""")
    assert faults == []
    assert page.get_by_role("heading", level=1).count() == 1
