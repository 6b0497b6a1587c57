"""`run` and `open`, the two ways in from Python."""

import errno
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from morphoscale.errors import InputError, MorphoscaleError

if TYPE_CHECKING:
    from distributed import Client

    from morphoscale.store.run import Run

PathLike = str | os.PathLike[str]


def run(
    input: PathLike,
    out: PathLike,
    *,
    plate_map: PathLike | None = None,
    control: str | None = None,
    positive_control: str | None = None,
    masks: PathLike | None = None,
    channel: str | None = None,
    pixel_size_um: float | None = None,
    interval_min: float | None = None,
    segmenter: PathLike | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    until: str = "report",
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    progress: bool = True,
) -> "Run":
    """Analyse a screen, or go on with one: work that `out` already holds is not done again.

    Args:
        input: A folder of images, a container file, an OME-Zarr, or a table of tracked cells.
        out: The run folder: new, empty, or from an earlier run. Paths may be fsspec URLs.
        plate_map: A file that gives each well's condition.
        control: The condition that the others are compared with. Default: "control".
        positive_control: A condition known to have an effect, for Z'.
        masks: Label images laid out like `input`, used instead of a segmenter.
        channel: The label-free channel, if its name does not say so.
        pixel_size_um: Overrides the images' own. With none, lengths are in pixels.
        interval_min: Overrides the images' own. With none, times are in frames.
        segmenter: "builtin" (the default), "cellpose", or a file from `morphoscale train`.
        preset: A published method's settings.
        config: A TOML file of settings.
        settings: Single settings, which win over the file's: `{"embed.length": 6}`.
        until: The last stage to run.
        seed: Seeds every sample and every fit. Default: 0.
        workers: Worker processes to start on this machine. Default: one a core.
        scheduler: The address or scheduler file of a running Dask cluster.
        client: A Dask client to run on. It is left open.
        progress: Whether to show progress and notes on standard error.

    Raises:
        InputError: The input or the settings were refused.
        MorphoscaleError: The run stopped, or finished without some fields. What it did is kept.
    """
    from morphoscale.config import load_settings
    from morphoscale.store.manifest import STAGES

    if until not in STAGES:
        raise InputError(f'There is no stage "{until}". The stages are {", ".join(STAGES)}.')
    if sum(choice is not None for choice in (workers, scheduler, client)) > 1:
        raise InputError("Give the number of workers or a cluster to run on, not both.")
    if masks is not None and segmenter is not None:
        raise InputError("Give masks or a segmenter, not both.")
    options = {
        "screen.control": control,
        "screen.positive_control": positive_control,
        "input.channel": channel,
        "input.pixel_size_um": pixel_size_um,
        "input.interval_min": interval_min,
        "segment.model": segmenter and os.fspath(segmenter),
        "preset": preset,
        "seed": seed,
        "cluster.workers": workers,
        "cluster.scheduler": scheduler,
    }
    given = {name: value for name, value in options.items() if value is not None}
    chosen = load_settings(config, {**(settings or {}), **given})

    from morphoscale.pipeline.run import Request, run_stages
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location

    request = Request(
        input=Location.of(input).url,
        folder=RunFolder(Location.of(out)),
        masks=Location.of(masks).url if masks else None,
        plate_map=Location.of(plate_map).url if plate_map else None,
        settings=chosen,
        until=until,
    )
    try:
        run_stages(request, client, show_progress=progress)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise MorphoscaleError(
            f"The disk that holds {out} is full. Finished work is kept: make room, and run the "
            "same command to go on."
        ) from error
    return open(out)


def open(path: PathLike) -> "Run":
    """Open a run folder for reading."""
    from morphoscale.store.location import Location
    from morphoscale.store.run import Run

    return Run(Location.of(path))
