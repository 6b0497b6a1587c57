"""Every command, public Python name and view of the viewer, on a small and a large input.

    python -m benchmarks.interfaces [--folder FOLDER [--only PATTERN]]

It needs MORPHOSCALE_DATA, and prints a Markdown table. Each size has a new Python process, so a
call pays for what it is the first to import, as it does in a user's script.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.interfaces_rows import CALLS, COMMANDS, SIZES, VIEWS, without_rows

Rows = Iterator[tuple[str, Callable[[], object]]]
"""What is done between two rows is not timed."""


def commands(chosen: Callable[[str], object], size: str) -> Rows:
    for line in filter(chosen, COMMANDS):
        if line.startswith("train new/crops"):
            _sort_by_turns(Path("new/crops"))
        words = [sys.executable, "-m", "morphoscale", *shlex.split(line.format(shape=SIZES[size]))]
        yield f"`{line}`", partial(_succeed, words)


def calls(chosen: Callable[[str], object]) -> Rows:
    names: dict[str, Any] = {}
    if any(map(chosen, CALLS)):  # Each needs those before it.
        for line in CALLS:
            yield f"`{line}`", partial(exec, line, names)


def views(chosen: Callable[[str], object]) -> Rows:
    if any(map(chosen, VIEWS)):
        from benchmarks.viewer import browser_page, served, settle

        with browser_page() as page, served("out") as server:
            yield "`view out`, until it listens", lambda: server.url
            for title, act in VIEWS.items():
                yield f"Viewer: {title}", lambda act=act: (act(page, server.url), settle(page))


def measure(folder: Path, size: str, only: str) -> dict[str, float]:
    seconds, chosen = {}, re.compile(only).search
    with chdir(folder / size):
        shutil.rmtree("new", ignore_errors=True)
        Path("new").mkdir()
        for title, call in chain(commands(chosen, size), calls(chosen), views(chosen)):
            start = time.perf_counter()
            call()
            seconds[title] = time.perf_counter() - start
            print(f"{size} {seconds[title]:6.2f} {title}", file=sys.stderr)
    return seconds


def table(small: dict[str, float], large: dict[str, float]) -> str:
    def row(title: str) -> str:
        times = [f"{size[title]:.2f}" if title in size else "" for size in (small, large)]
        told = title in large and small[title] >= 0.005
        ratio = f"{large[title] / small[title]:.1f}" if told else ""
        return f"| {' | '.join([title, *times, ratio])} |"

    return "\n".join(["| | Small (s) | Large (s) | Ratio |", "|---|--:|--:|--:|", *map(row, small)])


def _succeed(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")


def _sort_by_turns(crops: Path) -> None:
    for number, file in enumerate(sorted(crops.glob("*.png"))):
        file.rename(crops / ("live", "dead")[number % 2] / file.name)


def main() -> None:
    from benchmarks.interfaces_inputs import lay_out  # Its pandas is for the `CALLS` to pay for.

    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the inputs and the runs here")
    parser.add_argument("--only", default="", help="repeat the rows that match, in that folder")
    given = parser.parse_args()
    if missing := without_rows():
        sys.exit(f"These have no row: {', '.join(missing)}")
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    found = []
    with TemporaryDirectory() as scratch:
        folder = (given.folder or Path(scratch)).resolve()
        for size in SIZES:
            if not (folder / size).exists():
                lay_out(folder / size, size)
            # The demo and the doctor take no input.
            only = given.only if size == "small" else rf"^(?!demo|doctor).*({given.only})"
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                found.append(process.submit(measure, folder, size, only).result())
    print(table(*found))


if __name__ == "__main__":
    main()
