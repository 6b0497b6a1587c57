"""One field as an animated GIF, with each cell outlined in its state's colour."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw

from morphoscale.api.run_folder import Run
from morphoscale.export.tables import annotated_cells
from morphoscale.keys import FieldKey
from morphoscale.report.pictures import NO_STATE, Canvas, grey_limits, lettering, outlined
from morphoscale.report.style import state_colour

_WIDTH_PX = 1024
_FRAME_MS = 125
_GREYS = 192


def write_movie(run: Run, key: FieldKey, file: Path) -> None:
    """Cells without a full snippet are white. Frames that were missed are left out."""
    names = (
        dict(run.table("states")[["state", "name"]].to_numpy()) if "states" in run.tables else {}
    )
    palette = _palette([state_colour(state) for state in names])
    first, *rest = (
        canvas.quantize(palette=palette, dither=Image.Dither.NONE)
        for canvas in _frames(run, key, names)
    )
    first.save(file, "GIF", save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)


def _frames(run: Run, key: FieldKey, names: dict[int, str]) -> Iterator[Canvas]:
    images, labels = (
        read(key.well, key.field, plate=key.plate) for read in (run.movie, run.labels)
    )
    ((_, cells),) = annotated_cells(run, [key])
    frames = run.table("frames").set_index(["plate", "well", "field"]).sort_index().loc[[key]]
    shown = frames.loc[frames["status"] == "ok", "frame"].tolist() or [0]
    limits, font = grey_limits(images[shown[0]].compute()), lettering(18)
    for frame in shown:
        states = cells.loc[cells["frame"] == frame].set_index("label")["state"]
        colours = {label: state_colour(s) if s else NO_STATE for label, s in states.items()}
        canvas = outlined(
            images[frame].compute(), labels[frame].compute(), colours, limits, _WIDTH_PX
        )
        legend = [(f"frame {frame}", NO_STATE), *((n, state_colour(s)) for s, n in names.items())]
        pen = ImageDraw.Draw(canvas)
        for line, (text, colour) in enumerate(legend):
            pen.text((8, 6 + 22 * line), text, colour, font, stroke_width=2, stroke_fill="black")
        yield canvas


def _palette(colours: list[str]) -> Canvas:
    """One palette for all frames, or the states' colours would flicker."""
    greys = [round(255 * level / (_GREYS - 1)) for level in range(_GREYS) for _ in "rgb"]
    palette = Image.new("P", (1, 1))
    palette.putpalette(greys + [part for colour in colours for part in ImageColor.getrgb(colour)])
    return palette
