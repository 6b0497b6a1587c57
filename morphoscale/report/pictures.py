"""Pictures of cells, from arrays: outlines and tracks on an image, and strips of small ones."""

import io
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageColor, ImageDraw, ImageFont
from scipy import ndimage

from morphoscale.arrays import Floats, Image, Labels

NO_STATE, TRACK = "#ffffff", "#fff176"
PAPER = "#f3f4f6"
Canvas = Pillow.Image
_SMOOTHING = 3
"""Lines are drawn this many times larger, since Pillow does not antialias them."""


def grey_limits(image: Image) -> tuple[float, float]:
    """The values to show as black and white. The median stays clear of both, to show outlines."""
    low, middle, high = np.percentile(np.nan_to_num(image), [0.1, 50, 99.9])
    low, high = min(low, middle - (high - middle) / 5), max(high, middle + (middle - low) / 2)
    return float(low), float(high if high > low else low + 1)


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
    grey = np.interp(np.nan_to_num(image), limits, (0, 255)).astype(np.uint8)
    pixels = np.array(Pillow.fromarray(grey).resize(size, Pillow.Resampling.BICUBIC).convert("RGB"))
    rows, columns = (
        ((np.arange(n) + 0.5) / n * m).astype(int)
        for n, m in zip(size[::-1], labels.shape, strict=True)
    )
    resized = np.where(np.isin(labels, list(colours)), labels, 0)[np.ix_(rows, columns)]
    cross = ndimage.generate_binary_structure(2, 1)
    owner = ndimage.maximum_filter(resized, footprint=cross)
    edge = owner != ndimage.minimum_filter(resized, footprint=cross)
    found, which = np.unique(owner[edge], return_inverse=True)
    rgb = np.array([ImageColor.getrgb(colours[label]) for label in found]).reshape(-1, 3)
    # The outer pixel of the line is the stronger, so that little of the cell is hidden.
    opacity = np.where(resized[edge] == 0, 0.95, 0.55)[:, None]
    pixels[edge] = opacity * rgb[which] + (1 - opacity) * pixels[edge]
    return Pillow.fromarray(pixels)


def blank(width_px: int, height_px: int) -> Canvas:
    return Pillow.new("RGB", (width_px, height_px), PAPER)


def draw_paths(canvas: Canvas, paths: Iterable[tuple[Floats, str]], dot_px: float = 0) -> None:
    """Draw each (n, 2) path of (y, x) in the canvas's pixels, with a dot where it ends."""
    layer = Pillow.new("RGBA", (canvas.width * _SMOOTHING, canvas.height * _SMOOTHING))
    pen = ImageDraw.Draw(layer)
    for path, colour in paths:
        points = [(x, y) for y, x in path * _SMOOTHING]
        pen.line(points, colour, width=4)
        if dot_px:
            pen.circle(points[-1], dot_px * _SMOOTHING, colour)
    layer = layer.reduce(_SMOOTHING)
    canvas.paste(layer, mask=layer)


def draw_scale_bar(canvas: Canvas, units_per_px: float, unit: str) -> None:
    """A round length, up to a fifth of the width, in the lower left corner."""
    longest = canvas.width * units_per_px / 5
    decade = 10.0 ** np.floor(np.log10(longest))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= longest or step == 1)
    pen, bottom, end = ImageDraw.Draw(canvas), canvas.height - 10, 10 + length / units_per_px
    pen.rectangle((10, bottom - 4, end, bottom), "white", "black")
    font = ImageFont.load_default(max(12, canvas.width // 45))
    text = f"{length:g} {unit}"
    pen.text((10, bottom - 8), text, "white", font, "lb", stroke_width=1, stroke_fill="black")


def side_by_side(canvases: Sequence[Canvas], gap_px: int = 3) -> Canvas:
    pitch = canvases[0].width + gap_px
    strip = Pillow.new("RGB", (pitch * len(canvases) - gap_px, canvases[0].height), "white")
    for place, canvas in enumerate(canvases):
        strip.paste(canvas, (place * pitch, 0))
    return strip


def jpeg(canvas: Canvas, most_bytes: int) -> bytes:
    """Made smaller until it fits, so that the report's size is bounded whatever the images."""
    while True:
        buffer = io.BytesIO()
        canvas.save(buffer, "JPEG", quality=80, subsampling=0, optimize=True)
        if buffer.tell() <= most_bytes or min(canvas.size) < 16:
            return buffer.getvalue()
        shrink = 0.95 * (most_bytes / buffer.tell()) ** 0.5
        canvas = canvas.resize((int(canvas.width * shrink), int(canvas.height * shrink)))
