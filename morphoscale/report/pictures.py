"""Pictures of cells, from arrays: outlines and tracks on an image, and strips of small ones."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image as Pillow
from PIL import ImageColor, ImageDraw, ImageFont

from morphoscale.arrays import Floats, Image, Labels, Pixels
from morphoscale.report.style import state_colour
from morphoscale.segment.renumbering import renumbered
from morphoscale.segment.tiles import middle

NO_STATE, TRACK, OUTLINE = "#ffffff", "#ffff66", "#ffd92f"
PAPER, _SHADE = "#f3f4f6", "#000000a0"
Canvas = Pillow.Image
_WIDE_PX = 600
"""A wider picture is shown reduced, so its lines are thicker."""
_SMOOTHING = 2
"""Lines are drawn this many times larger, since Pillow does not antialias them."""


def grey_limits(image: Image) -> tuple[float, float]:
    """The values to show as black and white. The median stays clear of both, to show outlines."""
    low, median, high = np.percentile(np.nan_to_num(image), [0.3, 50, 99.7])
    low, high = min(low, median - (high - median) / 8), max(high, median + (median - low) * 0.7)
    return float(low), float(high if high > low else low + 1)


def to_grey(image: Image, black: float, white: float) -> Pixels:
    scaled = (image.astype(np.float32) - black) * (255 / ((white - black) or 1)) + 0.5
    return np.asarray(scaled.clip(0, 255, out=scaled), np.uint8)


def outline_colour(state: int) -> str:
    return state_colour(state) if state else NO_STATE


def outlined(
    image: Image,
    labels: Labels,
    colours: Mapping[int, str],
    limits: tuple[float, float],
    width_px: int,
) -> Canvas:
    """The image at this width, with the labels that are in `colours` outlined."""
    scale = width_px / image.shape[1]
    size = width_px, max(round(image.shape[0] * scale), 1)
    grey = to_grey(np.nan_to_num(image, neginf=limits[0], posinf=limits[1]), *limits)
    grey = np.array(Pillow.fromarray(grey).resize(size, Pillow.Resampling.BICUBIC))
    wanted = sorted(colours)
    ranks = Pillow.fromarray(renumbered(labels, wanted, np.arange(len(wanted), dtype=np.int32) + 1))
    resized = np.asarray(ranks.resize(size, Pillow.Resampling.NEAREST))
    # The line lies outside the cell, so that it hides none of it, unless a neighbour is there.
    reach = 2 if width_px > _WIDE_PX else 1
    nearest = _over_square(np.maximum, resized, range(-reach, reach + 1))
    edge = (nearest != resized) | (_over_square(np.minimum, resized, [-1, 0]) != resized)
    # The colours are the legend's own, so a dark rim keeps blue and green visible on mid-grey.
    rim = _along(np.maximum, edge, [-1, 0, 1], 0) | _along(np.maximum, edge, [-1, 0, 1], 1)
    grey[rim & (resized == 0)] //= 3
    pixels = np.array(Pillow.fromarray(grey).convert("RGB"))
    rgb = np.array([(0, 0, 0), *(ImageColor.getrgb(colours[label]) for label in wanted)], np.uint8)
    line = np.flatnonzero(edge)
    pixels.reshape(-1, 3)[line] = rgb[nearest.ravel()[line]]
    return Pillow.fromarray(pixels)


def _over_square(extreme: np.ufunc, plane: Image, shifts: Sequence[int]) -> Image:
    """For so small a square, shifted slices are faster than SciPy's filters."""
    return _along(extreme, _along(extreme, plane, shifts, 0), shifts, 1)


def _along(extreme: np.ufunc, plane: Image, shifts: Sequence[int], axis: int) -> Image:
    found = plane.copy()
    source, target = plane.swapaxes(0, axis), found.swapaxes(0, axis)
    for shift in filter(None, shifts):
        here, there = (
            (np.s_[:-shift], np.s_[shift:]) if shift > 0 else (np.s_[-shift:], np.s_[:shift])
        )
        extreme(target[here], source[there], out=target[here])
    return found


def blank(width_px: int, height_px: int) -> Canvas:
    return Pillow.new("RGB", (width_px, height_px), PAPER)


def draw_paths(canvas: Canvas, paths: Iterable[tuple[Floats, str]], dot_px: float = 0) -> None:
    """Draw each (n, 2) path of (y, x) in the canvas's pixels, with a dot where it ends."""
    layer = Pillow.new("RGBA", (canvas.width * _SMOOTHING, canvas.height * _SMOOTHING))
    pen, width = ImageDraw.Draw(layer), 4 if canvas.width > _WIDE_PX else 3
    for path, colour in paths:
        points = [(x, y) for y, x in (path * _SMOOTHING).tolist()]
        if colour == TRACK:
            pen.line(points, _SHADE, width=width + 4)
        pen.line(points, colour, width=width)
        if dot_px:
            pen.circle(points[-1], dot_px * _SMOOTHING, colour)
    if drawn := layer.getbbox():
        left, top = (edge - edge % _SMOOTHING for edge in drawn[:2])
        right, bottom = (edge + -edge % _SMOOTHING for edge in drawn[2:])
        layer = layer.crop((left, top, right, bottom)).reduce(_SMOOTHING)
        canvas.paste(layer, (left // _SMOOTHING, top // _SMOOTHING), layer)


@cache
def lettering(size_px: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own font, since Pillow's has no µ and no accents."""
    return ImageFont.truetype(findfont("DejaVu Sans"), size_px)


def draw_scale_bar(
    canvas: Canvas, reduction: float, pixel_size_um: float | None, longest_px: float | None = None
) -> None:
    """A round length in the upper left corner. `reduction` is the movie's pixels in one of its."""
    units_per_px, unit = reduction * (pixel_size_um or 1), "µm" if pixel_size_um else "px"
    longest = (longest_px or canvas.width / 5) * units_per_px
    decade = 10.0 ** np.floor(np.log10(longest))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= longest or step == 1)
    pen, size = ImageDraw.Draw(canvas, "RGBA"), max(12, canvas.width // 45)
    font, text = lettering(size), f"{length:g} {unit}"
    end, level = size / 2 + length / units_per_px, size * 0.7
    pen.rectangle((0, 0, end + size + font.getlength(text), 2 * level), _SHADE)
    pen.line((size / 2, level, end, level), "white", size // 5)
    pen.text((end + size / 2, level), text, "white", font, "lm")


def side_by_side(canvases: Sequence[Canvas], gap_px: int = 3) -> Canvas:
    pitch = canvases[0].width + gap_px
    strip = Pillow.new("RGB", (pitch * len(canvases) - gap_px, canvases[0].height), "white")
    for place, canvas in enumerate(canvases):
        strip.paste(canvas, (place * pitch, 0))
    return strip


def jpeg(canvas: Canvas, most_bytes: int) -> bytes:
    """Made smaller until it fits, so that the report's size is bounded whatever the images."""
    size = canvas.size
    while True:
        buffer = io.BytesIO()
        canvas.resize(size).save(buffer, "JPEG", quality=80, subsampling=0)
        if buffer.tell() <= most_bytes or min(size) < 16:
            return buffer.getvalue()
        size = int(size[0] * 0.85), int(size[1] * 0.85)


def close_up(image: Image, labels: Labels, side_px: float, width_px: int) -> Canvas:
    """The middle of a frame with every cell outlined, close enough to judge single outlines."""
    image, labels = (middle(plane, math.ceil(side_px)) for plane in (image, labels))
    colours = dict.fromkeys(np.trim_zeros(np.unique(labels)).tolist(), OUTLINE)
    return outlined(image, labels, colours, grey_limits(image), width_px)
