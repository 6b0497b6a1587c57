"""One small run, a server on it, and a browser."""

import io
import json
import shutil
import threading
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import morphoscale as ms
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.store.location import Location
from morphoscale.viewer.server import Viewer

AWKWARD = '<img src=x onerror="document.title=1"> & #1 細胞'
SPEC = ScreenSpec(wells=4, fields=1, frames=8, cells=14, size=(224, 256))


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def screen_run(tmp_path_factory, client):
    """A01 and A03 are controls, and A02 and A04 have the `awkward` name. Never write to it."""
    folder = tmp_path_factory.mktemp("viewer")
    write_screen(folder / "screen", SPEC)
    quoted = '"{}"'.format(AWKWARD.replace('"', '""'))
    rows = f"well,condition\nA01,control\nA02,{quoted}\nA03,control\nA04,{quoted}\n"
    (folder / "map.csv").write_text(rows, encoding="utf-8")
    return ms.run(
        folder / "screen/images",
        folder / "out",
        masks=folder / "screen/masks",
        plate_map=folder / "map.csv",
        settings={"embed.length": 3, "states.count": 2, "input.pixel_size_um": 0.5},
        until="analyze",
        client=client,
        progress=False,
    )


@pytest.fixture
def run_copy(screen_run, tmp_path):
    return shutil.copytree(screen_run.path, tmp_path / "out")


class Server:
    def __init__(self, viewer):
        self.url, self.port = viewer.url, viewer.port
        self.open = build_opener(ProxyHandler({})).open

    def read(self, path, **params):
        with self.open(f"{self.url}{path}?{urlencode(params, doseq=True)}") as response:
            return response.read()

    def get(self, path, **params):
        return json.loads(self.read(path, **params))


@contextmanager
def serving(path):
    viewer = Viewer(Location.of(path))
    thread = threading.Thread(target=viewer.serve)
    thread.start()
    try:
        yield Server(viewer)
    finally:
        viewer.stop()
        thread.join()


@pytest.fixture(scope="session")
def served(screen_run):
    with serving(screen_run.path) as server:
        yield server


@pytest.fixture
def serve():
    """Starts a server on a folder. A second call is a restart, since servers share nothing."""
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(serving(path))


# Playwright runs an event loop in this thread while it lives, so it must end with the module.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def window(browser):
    """A laptop's, shared because a new one costs a second."""
    page, problems = browser.new_page(viewport={"width": 1366, "height": 650}), []
    page.on("pageerror", lambda error: problems.append(error.stack or error.message))
    page.on("console", lambda message: problems.append(message.text))
    return page, problems


@pytest.fixture
def page(window, serve):
    """It is left before any server stops. An error in it fails the test."""
    page, problems = window
    problems.clear()
    yield page
    page.goto("about:blank")
    # A refusal that the page explains is logged by the browser all the same.
    assert [text for text in problems if "status of 400" not in text] == []


class Look:
    def __init__(self, page):
        self.page = page

    def open(self, server, name, **params):
        self.page.goto("about:blank")
        self.page.goto(f"{server.url}#/{name}?{urlencode(params)}")
        self.settle()

    def settle(self):
        """Until all that was asked for is drawn, and the address says so."""
        self.page.evaluate("""async () => {
            const { href } = await import("./address.js");
            const isCalm = () => document.querySelector("main").ariaBusy === "false"
                && [...document.images].every((image) => image.complete)
                && location.hash === href();
            for (let calm = 0, waited = 0; calm < 2; calm = isCalm() ? calm + 1 : 0) {
                if (waited++ > 1800) throw new Error(`${location.hash} stays busy`);
                await new Promise(requestAnimationFrame);
            }
        }""")

    def place(self):
        return self.page.evaluate("import('./address.js').then((module) => module.place())")

    def canvas(self, pane=0):
        return self.page.locator(".pane canvas").nth(pane)

    def point(self, y, x, pane=0):
        """Where in the window a point of `SPEC`'s images is, worked out from the address."""
        box, place, (height, width) = self.canvas(pane).bounding_box(), self.place(), SPEC.size
        px = max(height / box["height"], width / box["width"])
        px = min(px, float(place.get("span", "inf")) / box["width"])
        middle_y, middle_x = place.get("y", (height - 1) / 2), place.get("x", (width - 1) / 2)
        return (
            box["x"] + box["width"] / 2 + (x - float(middle_x)) / px,
            box["y"] + box["height"] / 2 + (y - float(middle_y)) / px,
        )

    def pixels(self, pane=0):
        """What a canvas holds, as (y, x, RGB)."""
        data = self.canvas(pane).evaluate("canvas => canvas.toDataURL()")
        with build_opener().open(data) as png:
            return np.asarray(Image.open(io.BytesIO(png.read())).convert("RGB")).astype(int)


@pytest.fixture
def look(page):
    return Look(page)
