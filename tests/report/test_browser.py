"""The report as a reader uses it, in headless Chromium."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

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
    yield page
    page.keyboard.press("Escape")
    assert problems == []


def block(page, title):
    return page.locator(f'.block[data-title="{title}"]')


def download(page, title, kind):
    with page.expect_download() as started:
        block(page, title).get_by_role("button", name=kind, exact=True).click()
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


def test_names_stay_text(page, awkward):
    assert block(page, "Hits").locator("td > span").first.inner_text() == awkward
    assert page.locator(".state h4").first.inner_text() == "1<b>small</b>"
    assert "a bubble <here>" in block(page, "Excluded wells").inner_text()
    assert page.locator("[onerror]").count() == 0


def test_hits_sort_by_number_both_ways_and_by_name(page, tracks_run):
    table = block(page, "Hits")

    def column(number):
        return table.locator(f"td:nth-child({number}) > span").all_inner_texts()

    effects = [f"{effect:.1f}" for effect in sorted(tracks_run.table("hits")["effect"])]
    table.get_by_role("button", name="Effect").click()
    assert column(3) == effects
    table.get_by_role("button", name="Effect").click()
    assert column(3) == effects[::-1]
    table.get_by_role("button", name="Condition").click()
    assert column(1)[-3:] == ["drug at 10", "drug at 100", "inert"]


def test_a_well_opens_to_its_cells(page):
    page.get_by_role("button", name="Growth").click()
    block(page, "Growth").locator("g[data-open]", has_text="C03").click()
    dialog = page.locator("dialog[open]")
    assert dialog.locator("h3").inner_text() == "C03 · drug at 1"
    assert dialog.locator("img").evaluate("image => image.decode().then(() => image.width)") > 100
    page.keyboard.press("Escape")
    page.locator(".tabs").get_by_role("button", name="Effect").click()


def test_a_state_opens_to_all_its_examples_from_the_keyboard(page, tracks_run):
    page.locator(".state").nth(1).press("Enter")
    examples = tracks_run.table("examples").query("state == 2")["example"].nunique()
    assert page.locator("dialog[open] figure").count() == examples


def test_a_figure_downloads_as_svg_with_its_text_as_text(page):
    chart = download(page, "Effects, well by well", "SVG")
    assert chart.suggested_filename == "effects-well-by-well.svg"
    texts = [text.text for text in ElementTree.parse(chart.path()).iter(f"{SVG}text")]
    assert "drug at 100" in texts
    assert any(text.endswith("$a_{b$ 細胞") for text in texts)
    plate = ElementTree.parse(download(page, "Effect", "SVG").path())
    assert len(list(plate.iter(f"{SVG}title"))) == 13


def test_numbers_download_as_csv_with_formulas_inert(page, tracks_run, awkward):
    saved, hits = pd.read_csv(download(page, "Hits", "CSV").path()), tracks_run.table("hits")
    assert saved["q_value"].tolist() == pytest.approx(hits["q_value"].tolist(), nan_ok=True)
    assert saved["condition"][0] == f"'{awkward}"


def test_every_figure_has_a_reading_and_both_downloads(page):
    figures = page.locator(".block:has(> .chart, > svg)")
    complete = page.locator(".block:has(> .reading p):has(> .reading [data-svg] + [data-csv])")
    assert figures.count() == complete.count() > 15


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
