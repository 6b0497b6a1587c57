"""Colours, and charts of one look. Margins are fixed, as a layout engine would double the cost."""

import io
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

INK, MUTED, FAINT, RULE = "#1d2733", "#5c6875", "#aab3bd", "#e3e7eb"
ACCENT = "#3d348b"
"""For whatever is not a state, so no state has it."""
RAMP = LinearSegmentedColormap.from_list("ramp", ["#f3f2fa", "#b9b3e3", "#7165c2", "#2a2266"])
_STATE_COLOURS = (
    # Okabe and Ito's colours, then Paul Tol's. Numbers stand beside them wherever they matter.
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9b800", "#882255"),
    *("#44aa99", "#999933", "#aa4499", "#117733", "#cc6677", "#6699cc", "#997700", "#661100"),
    *("#ee8866", "#99ddff", "#bbcc33", "#555555"),
)
WIDTH_IN, PANEL_IN = 9.6, 5.3
"""Of a figure; and at most of a panel with its labels, which a phone shows at full width."""
_LETTER_IN = 0.072
_RC: Any = {
    "font.size": 9,
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "morphoscale",
}
_DRAWING = threading.Lock()
"""matplotlib's settings are global, and a user's workers may have several threads."""


def state_colour(state: int) -> str:
    return _STATE_COLOURS[(state - 1) % len(_STATE_COLOURS)]


def ink_on(colour: str) -> str:
    """The colour of text that can be read on this one."""
    return INK if np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) > 0.56 else "#ffffff"


@contextmanager
def house_style() -> Iterator[None]:
    with _DRAWING, mpl.rc_context(), warnings.catch_warnings():
        # The user's own matplotlibrc has no say.
        mpl.rcdefaults()
        mpl.rcParams.update(_RC)
        # Text stays text, so the browser's fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def to_svg(draw: Callable[[], Figure]) -> str:
    buffer = io.StringIO()
    with house_style():
        figure = draw()
        for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
            if not axis.get_label_text():  # To place even an empty one, every tick is measured.
                axis.set_label_coords(0, 0)
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def panels(
    count: int,
    height_in: float,
    *,
    columns: int = 4,
    widest_in: float = WIDTH_IN,
    left_in: float = 0.62,
    gap_in: float = 0.6,
    below_in: float = 0.5,
    legend: Mapping[str, Artist] | None = None,
    is_wide: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure of page width with rows of equal panels, and the legend above them."""
    rows = -(-count // columns)
    columns = -(-count // rows)
    width = min((WIDTH_IN - left_in - 0.2 - gap_in * (columns - 1)) / columns, widest_in)
    width = width if is_wide else min(width, PANEL_IN - left_in)
    entries = legend or {}
    per_line = max(int(WIDTH_IN / (margin_for(entries) + 0.45)), 1)
    top = 0.3 + 0.24 * -(-len(entries) // per_line) + 0.08 * bool(entries)
    pitch = height_in + below_in + 0.32
    total = top + rows * pitch - 0.32
    figure = Figure((WIDTH_IN, total))
    axes = []
    for row, column in (divmod(place, columns) for place in range(count)):
        x, y = left_in + column * (width + gap_in), total - top - row * pitch - height_in
        ax = figure.add_axes((x / WIDTH_IN, y / total, width / WIDTH_IN, height_in / total))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.append(ax)
    if entries:
        corner: dict[str, Any] = {"loc": "upper left", "borderaxespad": 0.1, "columnspacing": 1.4}
        figure.legend(entries.values(), entries, ncols=per_line, handletextpad=0.4, **corner)
    return figure, axes


def by_condition(
    table: pd.DataFrame, axes: Sequence[Axes], x_title: str = "", y_title: str = ""
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Each condition's panel, titled, with its rows."""
    for ax, (name, rows) in zip(axes, table.groupby("label", observed=False), strict=True):
        ax.set(title=name, xlabel=x_title)
        if ax.get_position().x0 == axes[0].get_position().x0:
            ax.set_ylabel(y_title)
        yield ax, rows


def labels_of(table: pd.DataFrame) -> list[str]:
    return list(table["label"].cat.categories)


def margin_for(labels: Iterable[str]) -> float:
    """Inches that the longest of these labels needs."""
    return 0.25 + _LETTER_IN * max(map(len, labels), default=0)


def name_rows(ax: Axes, labels: Sequence[str], *, show: bool = True) -> None:
    """Make the y axis a list, read from the top."""
    ax.set_yticks(range(len(labels)) if show else [], labels if show else [], color=INK)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, pad=7)
    ax.spines["left"].set_visible(False)
    # By these, panels.js gives each panel its rows' names when it stacks them.
    ax.yaxis.set_gid(f"{'named' if show else 'unnamed'}-rows-{ax.figure.axes.index(ax)}")
    ax.grid(axis="x")


def dots(ax: Axes, rows: Any, values: Any, low: Any, high: Any, colour: Any = ACCENT) -> None:
    """Values with their intervals, on a `name_rows` axis."""
    ax.hlines(rows, low, high, colors=colour, linewidth=2, alpha=0.45)
    ax.scatter(values, rows, s=28, color=colour, zorder=3, clip_on=False)


def band(ax: Axes, x: Any, rows: pd.DataFrame, value: str, colour: str, **line: Any) -> None:
    """A line, shaded between the columns `low` and `high`."""
    ax.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.16, linewidth=0)
    ax.plot(x, rows[value], color=colour, **line)


def key(colour: str, **line: Any) -> Line2D:
    return Line2D([], [], color=colour, **line)


def state_keys(
    states: Mapping[int, str], colour: Callable[[int], str] = state_colour
) -> dict[str, Artist]:
    return {
        name: key(colour(state), marker="o", markersize=7, linestyle="")
        for state, name in states.items()
    }


def badge(ax: Axes, x: float, y: float, text: object, colour: str, size: float = 15) -> None:
    """A number or letter in a disc."""
    ax.plot(x, y, "o", color=colour, markersize=size, mec="white", zorder=5, clip_on=False)
    centred = {"ha": "center", "va": "center_baseline", "zorder": 6}
    ax.text(x, y, str(text), {"color": ink_on(colour), "weight": "bold", "size": 8.5, **centred})
