"""The report as a reader uses it, in headless Chromium."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from morphoscale.report.page import render
from morphoscale.report.sections.answer import answer

SVG = "{http://www.w3.org/2000/svg}"


# Playwright runs an event loop in this thread while it lives, so it must end with this module.
@pytest.fixture(scope="module")
def opened(tracks_run):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page, problems, requests = browser.new_page(offline=True), [], []
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((Path(tracks_run.path) / "report.html").as_uri())
        yield page, problems, requests
        browser.close()


@pytest.fixture
def page(opened):
    page, problems, _ = opened
    page.set_viewport_size({"width": 1280, "height": 720})
    yield page
    page.keyboard.press("Escape")
    assert problems == []


def block(page, title):
    return page.locator(f'.block[data-title="{title}"]')


def unfold(page):
    page.evaluate("document.querySelectorAll('main details').forEach(each => each.open = true)")


def download(page, title, kind):
    unfold(page)
    with page.expect_download() as started:
        block(page, title).locator(f"[data-{kind.lower()}]").click()
    return started.value


def test_it_asks_for_nothing_but_itself_and_every_picture_loads(page, opened):
    assert [url for url in opened[2] if not url.startswith("data:")] == [page.url]
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 20
    assert min(widths) > 0


def test_the_answer_comes_first_and_the_methods_last(page, tracks_run):
    titles = page.locator("nav a").all_inner_texts()
    assert titles[:4] == ["Answer", "Readouts", "Plates", "Evidence"]
    assert titles[-1] == "Methods"
    hits = tracks_run.table("hits")
    assert page.locator(".headline").inner_text().startswith(f"{hits['hit'].sum()} hits among")


def test_the_first_screen_says_what_changed_beside_the_cells_of_both_sides(
    page, tracks_run, awkward
):
    card = page.locator(".hit-card").first
    speed = tracks_run.table("readouts").query("condition == @awkward and readout == 'speed'")
    row = card.get_by_role("row").filter(has_text="Speed").first
    values = [text.split() for text in row.locator("td").all_inner_texts()]
    assert [unit for _, unit in values] == ["µm/h"] * 2
    expected = speed[["control", "value"]].to_numpy()[0]
    assert [float(number) for number, _ in values] == pytest.approx(expected, rel=0.05)
    control, treated = (image.bounding_box() for image in card.locator(".pair img").all())
    for measure in ("y", "width"):
        assert control[measure] == pytest.approx(treated[measure], abs=1)
    assert treated["width"] > 200
    assert max(box["y"] + box["height"] for box in (treated, row.bounding_box())) < 720


def test_checks_and_methods_are_folded_until_asked_for(page):
    assert not page.get_by_text("were analysed with").is_visible()
    assert not block(page, "Excluded wells").is_visible()
    assert "1 excluded well" in page.locator('[data-title="Quality"] summary').first.inner_text()
    page.locator("nav").get_by_text("Methods").press("Enter")
    assert page.get_by_text("were analysed with").is_visible()


def test_names_stay_text(page, awkward):
    unfold(page)
    assert page.locator(".hit-card h4").first.inner_text() == awkward
    assert page.locator(".state h4").first.inner_text() == "1<b>small</b>"
    assert "a bubble <here>" in block(page, "Excluded wells").inner_text()
    assert page.locator("[onerror]").count() == 0


def test_hits_sort_by_number_both_ways_and_by_name(page, tracks_run):
    unfold(page)
    table = block(page, "All comparisons")

    def column(number):
        return table.locator(f"td:nth-child({number}) > span").all_inner_texts()

    effects = [f"{effect:.1f}" for effect in sorted(tracks_run.table("hits")["effect"])]
    table.get_by_role("button", name="Effect").click()
    assert column(3) == effects
    table.get_by_role("button", name="Effect").click()
    assert column(3) == effects[::-1]
    table.get_by_role("button", name="Condition").press("Enter")
    assert column(1)[-3:] == ["drug at 10", "drug at 100", "inert"]


def test_a_well_opens_to_its_cells(page):
    page.locator(".tabs").get_by_text("Growth").click()
    block(page, "Growth").locator("g[data-open]", has_text="C03").click()
    dialog = page.locator("dialog[open]")
    assert dialog.locator("h3").inner_text() == "C03 · drug at 1"
    assert dialog.locator("img").evaluate("image => image.decode().then(() => image.width)") > 100
    page.keyboard.press("Escape")
    page.locator(".tabs").get_by_text("Effect").click()


def test_wells_and_pictures_open_from_the_keyboard(page):
    page.locator(".tabs button").last.focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator("dialog[open] h3").inner_text() == "C02 · drug at 0.1"
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text() == "SVG"
    page.locator(".gallery button").first.press("Enter")
    assert page.locator("dialog[open] img").is_visible()


def test_every_picture_says_what_it_shows(page):
    texts = page.evaluate("[...document.querySelectorAll('.chart, figure img')].map(i => i.alt)")
    assert len(texts) > 30
    # A title alone says too little: each has a value, a well or a frame.
    assert [text for text in texts if not re.search(r"\d", text) or "nan" in text.split()] == []


def test_a_figure_downloads_as_svg_with_its_text_as_text(page):
    chart = download(page, "Effects, well by well", "SVG")
    assert chart.suggested_filename == "effects-well-by-well.svg"
    texts = [text.text for text in ElementTree.parse(chart.path()).iter(f"{SVG}text")]
    assert "drug at 100" in texts
    assert any(text.endswith("$a_{b$ 細胞") for text in texts)
    plate = ElementTree.parse(download(page, "Effect", "SVG").path())
    assert len(list(plate.iter(f"{SVG}title"))) == 13


def test_numbers_download_as_csv_with_formulas_inert(page, tracks_run, awkward):
    saved, hits = (
        pd.read_csv(download(page, "All comparisons", "CSV").path()),
        tracks_run.table("hits"),
    )
    assert saved["q_value"].tolist() == pytest.approx(hits["q_value"].tolist(), nan_ok=True)
    assert saved["condition"][0] == f"'{awkward}"


def test_every_figure_has_a_reading_and_both_downloads(page):
    figures = page.locator(".block:has(> .chart, > .drawing)")
    complete = page.locator(".block:has(> .reading p):has(> .reading [data-svg] + [data-csv])")
    assert figures.count() == complete.count() > 15


@pytest.mark.parametrize("width", [360, 760, 1200])
def test_nothing_overflows_or_scrolls_within_the_page(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    unfold(page)
    page.wait_for_function(f"() => document.documentElement.scrollWidth <= {width}", timeout=60_000)
    boxes = page.evaluate("""[...document.querySelectorAll("nav, nav *, main *")]
        .filter(each => each.checkVisibility())
        .filter(each => /auto|scroll/.test(getComputedStyle(each).overflow))
        .map(each => each.outerHTML.slice(0, 60))""")
    assert boxes == []


def test_on_a_phone_a_chart_is_stacked_with_its_text_legible(page):
    page.set_viewport_size({"width": 390, "height": 800})
    unfold(page)
    tiles = block(page, "Dwell times").locator(".panels > img")
    block(page, "Dwell times").locator("h3").scroll_into_view_if_needed()
    tiles.last.wait_for()
    sources = [unquote(tile.get_attribute("src")) for tile in tiles.all()]
    assert len(sources) == 3
    assert all(">drug at 100<" in source for source in sources)
    scales = page.evaluate("""Promise.all([...document.querySelectorAll(".panels > img")]
        .map(tile => tile.decode().then(() => tile.width / tile.naturalWidth)))""")
    assert min(scales) * 9 * 1.05 > 8
    page.get_by_role("button", name="Contents").click()
    page.locator("nav").get_by_text("States").click()
    assert not page.locator("#contents").is_visible()


def test_a_hundred_hits_take_a_few_screens_and_keep_their_cautions(
    page, findings_of, tmp_path, monkeypatch
):
    monkeypatch.setattr("morphoscale.report.page.SECTIONS", [answer])
    findings = findings_of()
    details = findings.table("hit_details").iloc[[0] * 100].reset_index(drop=True)
    details.loc[10, "qc"] = "B01 (blurred)"
    (tmp_path / "many.html").write_text(render(findings_of(hit_details=details)), "utf-8")
    many = page.context.browser.new_page()
    many.goto((tmp_path / "many.html").as_uri())
    cards = many.locator(".hit-card")
    assert block(many, "Hits").bounding_box()["height"] < 3 * 720
    assert re.search(r"Speed from .+ to .+ µm/h.*QC", cards.nth(10).inner_text())
    assert not cards.last.is_visible()
    many.get_by_text("Show all 100").first.press("Enter")
    cards.last.locator("summary").first.press("Enter")
    assert cards.last.locator(".changes").first.is_visible()
    many.close()
