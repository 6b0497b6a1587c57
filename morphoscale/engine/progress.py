"""A progress bar for each stage, with its rate and the time left."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

_REPORT_EVERY_S = 5
_LOG_EVERY_S = 60


@dataclass
class Bar:
    unit: str
    total: int = 0
    done: int = 0
    started: float = field(default_factory=time.time)
    updated: float = field(default_factory=time.time)

    def __str__(self) -> str:
        if not self.total:
            return "started"
        count = f"{self.done:,}/{self.total:,} {self.unit}"
        if not self.done:
            return count
        elapsed = max(self.updated - self.started, 1e-3)
        rate = self.done / elapsed
        if self.done >= self.total:
            return f"{count}, {rate:.3g}/s, took {timedelta(seconds=round(elapsed))}"
        left = timedelta(seconds=round((self.total - self.done) / rate))
        return f"{count}, {rate:.3g}/s, {left} left"


class Progress:
    """Live bars on a terminal. In a log file: a line for each a minute, and when it ends."""

    def __init__(self, *, show: bool, report: Callable[[Any], None] = lambda bars: None) -> None:
        self._bars: dict[str, Bar] = {}
        self._moved: dict[str, Bar] = {}
        self._console = Console(stderr=True, quiet=not show, markup=False, highlight=False)
        self._live = Live(console=self._console, get_renderable=self._render, refresh_per_second=2)
        self._report = report
        self._reported = self._logged = time.monotonic()

    def __enter__(self) -> "Progress":
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._bars:
            self._save()

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def begin(self, stage: str) -> None:
        """Record that a stage is running, before it has any task."""
        self._bars.setdefault(stage, Bar("steps"))
        self._save()

    def expect(self, stage: str, units: int, unit: str) -> None:
        bar = self._bars.get(stage)
        if not bar or not bar.total:
            self._bars[stage] = Bar(unit, units)
            self._save()
            return
        if bar.done:  # a further pass over the same fields
            bar.unit = "tasks"
        bar.total += units

    def advance(self, stage: str, units: int) -> None:
        bar = self._moved[stage] = self._bars[stage]
        bar.done += units
        bar.updated = time.time()
        self.tick()

    def tick(self) -> None:
        """Save and log the bars when that is due. A stage in one long task is logged too."""
        now = time.monotonic()
        if self._bars and now - self._reported > _REPORT_EVERY_S:
            self._save()
        if now - self._logged > _LOG_EVERY_S:
            self._moved |= {stage: bar for stage, bar in self._bars.items() if bar.done < bar.total}
            self.log()

    def log(self) -> None:
        """Where there are no live bars, write those that have moved."""
        if not self._console.is_terminal:
            for stage, bar in self._moved.items():
                self.say(f"{stage}: {bar}")
        self._moved, self._logged = {}, time.monotonic()

    def _save(self) -> None:
        self._reported = time.monotonic()
        bars = {stage: asdict(bar) for stage, bar in self._bars.items()}
        with suppress(Exception):  # no run should stop for this, however its store fails
            self._report(bars)

    def _render(self) -> Table:
        table = Table.grid(padding=(0, 1))
        for stage, bar in list(self._bars.items()):
            if bar.total:
                table.add_row(stage, ProgressBar(bar.total, bar.done, width=30), str(bar))
        return table
