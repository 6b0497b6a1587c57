"""One field as an animated GIF, with each cell outlined in its state's colour."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from morphoscale.api.run_folder import Run
from morphoscale.export.pixels import stored_field
from morphoscale.export.tables import annotated_cells
from morphoscale.keys import FieldKey
from morphoscale.report.pictures import (
    NO_STATE,
    Canvas,
    blank,
    grey_limits,
    lettering,
    outline_colour,
    outlined,
)
from morphoscale.report.style import state_colour

_WIDTHS_PX = 640, 1024
"""A narrower frame is enlarged, to make room for the legend, and a wider one is reduced."""
_FRAME_MS = 125
_GREYS = 192


def write_movie(run: Run, key: FieldKey, file: Path) -> None:
    """Cells without a state are white. Frames that were missed are left out."""
    names = (
        dict(run.table("states")[["state", "name"]].to_numpy()) if "states" in run.tables else {}
    )
    colours = list(dict.fromkeys(ImageColor.getrgb(state_colour(state)) for state in names))
    first, *rest = (_with_palette(canvas, colours) for canvas in _frames(run, key, names))
    first.save(file, "GIF", save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)


def _frames(run: Run, key: FieldKey, names: dict[int, str]) -> Iterator[Canvas]:
    store, limits = stored_field(run, key), None
    ((_, cells),) = annotated_cells(run, [key])
    frames, label, state = (cells[name].to_numpy() for name in ("frame", "label", "state"))
    shown = [t for t, record in enumerate(store.frame_records()) if record.status == "ok"]
    width_px = int(np.clip(store.layout.shape[1], *_WIDTHS_PX))
    if not shown:
        yield blank(width_px, width_px)
    read_labels = store.label_reader()
    with store.image_reader() as read_image:
        for frame in shown:
            image, rows = read_image(frame), slice(*frames.searchsorted([frame, frame + 1]))
            limits = limits or grey_limits(image)
            colours = dict(
                zip(label[rows].tolist(), map(outline_colour, state[rows].tolist()), strict=True)
            )
            canvas = outlined(image, read_labels(frame), colours, limits, width_px)
            _draw_legend(canvas, frame, names, lettering(18))
            yield canvas


def _draw_legend(
    canvas: Canvas, frame: int, names: dict[int, str], font: ImageFont.FreeTypeFont
) -> None:
    entries = [(state_colour(state), name) for state, name in names.items()]
    pen = ImageDraw.Draw(canvas)
    write = partial(pen.text, fill="white", font=font, stroke_width=2, stroke_fill="black")
    write((8, 6), f"frame {frame}")
    for line, (colour, name) in enumerate([*entries, (NO_STATE, "no state")], 1):
        top = 6 + 24 * line
        pen.rectangle((8, top + 1, 27, top + 20), colour, "black", 2)
        write((34, top), name)


def _with_palette(canvas: Canvas, colours: Sequence[tuple[int, ...]]) -> Canvas:
    """Greys and exactly these colours, alike in all frames. Pillow's `quantize` only comes near."""
    red, green, blue = map(np.asarray, canvas.split())
    index = np.rint(red * ((_GREYS - 1) / 255)).astype(np.uint8)
    for place, colour in enumerate(colours, _GREYS):
        index[(red == colour[0]) & (green == colour[1]) & (blue == colour[2])] = place
    greys = [round(255 * level / (_GREYS - 1)) for level in range(_GREYS) for _ in "rgb"]
    indexed = Image.fromarray(index)
    indexed.putpalette([*greys, *chain.from_iterable(colours)])
    return indexed
