"""`morphoscale preview`."""

from datetime import timedelta
from typing import Annotated

import typer

from morphoscale.cli import options
from morphoscale.engine.processes import prepare_workers


def preview(
    input: options.Input,
    out: Annotated[
        str, typer.Option("--out", "-o", metavar="FOLDER", help="Where preview.png goes.")
    ] = ".",
    masks: options.Masks = None,
    channel: options.Channel = None,
    segmenter: options.Segmenter = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
) -> None:
    """Segment a dozen frames, and estimate the whole run's time, disk and files."""
    prepare_workers()

    from dask.utils import format_bytes

    from morphoscale.commands import preview as stage
    from morphoscale.engine.engine import Engine
    from morphoscale.engine.progress import Progress
    from morphoscale.engine.settings import ClusterSettings
    from morphoscale.store.folder import PREVIEW
    from morphoscale.store.location import Location

    given = {"input.channel": channel, "segment.model": segmenter, "preset": preset, "seed": seed}
    settings = options.settings(config, assignments, given)
    images = stage.read_images(Location.of(input).url, masks, settings)
    here = ClusterSettings(workers=1, device=settings.cluster.device)
    with Progress(show=True) as progress, Engine(here, progress) as engine:
        for note in (*images.inventory.notes, *images.notes):
            progress.say(note)
        found = stage.preview(images, settings, engine)
    picture = Location.of(out) / PREVIEW
    picture.write_bytes(found.png)
    worker_time = timedelta(seconds=round(found.worker_seconds))
    typer.echo(
        f"Overlays: {picture}\n"
        f"Cells are about {found.cell_diameter_px:.0f} px across. "
        f"Estimates for all {found.n_frames:,} frames:\n"
        f"  cells  {found.n_cells:,}\n"
        f"  time   {worker_time} for the image stages, to be divided among the workers\n"
        f"  disk   {format_bytes(found.disk_bytes)}\n"
        f"  files  {found.n_files:,}, and about 100 for the results"
    )
