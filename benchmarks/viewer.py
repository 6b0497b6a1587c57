"""The viewer in headless Chromium: on a 384-well plate, and on frames of 4,000 px.

    python -m benchmarks.viewer [RUN ...]

Given run folders, it measures those instead. The browser shares the machine with the server.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import tifffile
from playwright.sync_api import Page, sync_playwright

import morphoscale as ms
from benchmarks import full_plate
from benchmarks.runs import simulated
from morphoscale.simulate.settings import ScreenSpec

TILE = ScreenSpec(wells=1, fields=1, frames=30, size=(1000, 1000))
TILES_ACROSS = 4
MOST_FRAMES = 30

_FIRST_PICTURE = """async () => {
    while (!document.querySelector(".grid a, canvas[aria-label]")) {
        await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""
_SETTLE = """async () => {
    const isCalm = () => document.querySelector("main").ariaBusy === "false"
        && [...document.images].every((image) => image.complete);
    for (let calm = 0; calm < 2; calm = isCalm() ? calm + 1 : 0) {
        await new Promise(requestAnimationFrame);
    }
}"""
_WATCH = """async () => {
    const { onMovie } = await import("./movie/page.js");
    onMovie((movie) => (window.movie = movie));
    window.address = await import("./address.js");
    await address.reopen();
}"""
_SEEK = """async (frame) => {
    const start = performance.now();
    address.go({ frame });
    await movie.update();
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
_PLAY = """async (count) => {
    const button = document.querySelector(".play");
    let [shown, last, start] = [-1, movie.frame, 0];
    button.click();
    while (shown < count) {
        await new Promise(requestAnimationFrame);
        if (movie.frame !== last && ++shown === 0) start = performance.now();
        last = movie.frame;
    }
    button.click();
    return (1000 * count) / (performance.now() - start);
}"""


def measure(run: ms.Run) -> dict[str, Any]:
    key = run.fields[-1]
    n_frames, *shape = run.movie(key.well, key.field, plate=key.plate).shape
    n_frames = min(n_frames, MOST_FRAMES)
    movie = f"#/movie?plate={key.plate}&well={key.well}&field={key.field}"
    views = {"whole": movie, "zoomed": f"{movie}&span={shape[1] // 5}"}
    found = {"fields": len(run.fields), "shape": shape, "frames": n_frames}
    with browser_page() as page, served(run.path) as server:
        start, url = time.perf_counter(), server.url
        found["server_start_s"] = time.perf_counter() - start
        for name, view in {"plate": "", "movie": movie}.items():
            page.goto("about:blank")
            page.goto(url + view, wait_until="commit")
            found[f"{name}_first_picture_s"] = page.evaluate(_FIRST_PICTURE) / 1000
        for name, view in views.items():
            page.goto(url + view)
            page.evaluate(_WATCH)
            cpu_before = _cpu_seconds(server)
            order = np.random.default_rng(0).permutation(range(1, n_frames)).tolist()
            seeks = [page.evaluate(_SEEK, frame) for frame in order]
            cpu_ms = 1000 * (_cpu_seconds(server) - cpu_before) / len(order)
            rates = []
            for start in ("movie.refresh()", "movie.update()"):
                page.evaluate(f"address.go({{ frame: 0, rate: 60 }}), {start}")
                rates.append(page.evaluate(_PLAY, n_frames - 2))
            found[name] = {
                "frame_median_ms": np.median(seeks),
                "frame_slowest_ms": max(seeks),
                "server_cpu_ms_a_frame": cpu_ms[0],
                "browser_cpu_ms_a_frame": cpu_ms[1],
                "first_play_fps": rates[0],
                "replay_fps": rates[1],
            }
        page.goto(f"{url}{movie}&beside={run.fields[0].well}&cell=0-1&colour=elongation")
        page.evaluate(_WATCH)
        page.evaluate(_PLAY, n_frames - 2)
        page.goto(f"{url}#/plot?box=-1e9_-1e9_1e9_1e9")
        page.wait_for_selector(".gallery img")
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        found["server_peak_mb"] = _peak_mb(server)
        found["correction_s"] = [_delete_and_undo(page, f"{url}{movie}&frame={t}") for t in (1, 2)]
        return found | {"server_peak_mb_after_correcting": _peak_mb(server)}


def _delete_and_undo(page: Page, address: str) -> float:
    """Seconds until the mask is deleted and the field is tracked again."""
    page.goto("about:blank")
    page.goto(address)
    settle(page)
    start = time.perf_counter()
    delete_mask(page)
    seconds = time.perf_counter() - start
    page.keyboard.press("u")
    settle(page)
    return seconds


def delete_mask(page: Page) -> None:
    """That of the frame's next cell."""
    for key in "]ed":
        page.keyboard.press(key)
        settle(page)
    with page.expect_response("**/edit/update*", timeout=300_000):
        page.keyboard.press("Enter")
    settle(page)


def _peak_mb(server: psutil.Process) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def plate_run(screen: Path) -> ms.Run:
    given = {"masks": screen / "masks", "plate_map": screen / "plate_map.csv"}
    return ms.run(screen / "images", screen / "out", until="analyze", **given)


def large_run(screen: Path) -> ms.Run:
    """The simulator's frames, repeated side by side."""
    rng = np.random.default_rng(0)
    for file in sorted(screen.glob("images/*")):
        # With noise of its own, since copies would compress as no camera's frames do.
        image = np.tile(tifffile.imread(file), (TILES_ACROSS,) * 2).astype(np.uint16)
        tifffile.imwrite(file, image + rng.integers(0, 16, image.shape, np.uint16))
        mask = tifffile.imread(file := screen / "masks" / file.name)
        offsets = np.arange(TILES_ACROSS**2, dtype=np.uint16).reshape(TILES_ACROSS, -1) * 1000
        masks = np.block([[(mask + offset) * (mask > 0) for offset in row] for row in offsets])
        tifffile.imwrite(file, masks, compression="zlib")
    return ms.run(screen / "images", screen / "out", masks=screen / "masks", until="track")


def _cpu_seconds(server: psutil.Process) -> Any:
    """The server's, and the browser's."""
    browser = [each for each in psutil.Process().children(True) if "chrom" in each.name()]
    return np.array([sum(sum(p.cpu_times()[:2]) for p in own) for own in ([server], browser)])


class Server(psutil.Popen):
    @cached_property
    def url(self) -> str:
        """The first use waits until it listens."""
        return self.stdout.readline().split()[-1]


@contextmanager
def served(path: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "morphoscale", "view", path]
    with Server(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server
        finally:
            server.terminate()


def settle(page: Page) -> None:
    """Wait until all that was asked for is drawn."""
    page.evaluate(_SETTLE)


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        how = {"executable_path": shutil.which("chromium"), "args": ["--disable-gpu"]}
        yield playwright.chromium.launch(**how).new_page(viewport={"width": 1366, "height": 650})


def measure_both() -> dict[str, Any]:
    found = {}
    for name, spec, make in (("plate", full_plate.SPEC, plate_run), ("large", TILE, large_run)):
        with simulated(spec) as screen:
            found[name] = measure(make(screen))
    return found


if __name__ == "__main__":
    given = {path: measure(ms.open(path)) for path in sys.argv[1:]}
    print(json.dumps(given or measure_both(), indent=2))
