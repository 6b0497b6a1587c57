"""Whole runs from Python: `run`, `resume` and `open`."""

import errno
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from morphoscale.engine.processes import prepare_workers
from morphoscale.errors import InputError, MorphoscaleError

if TYPE_CHECKING:
    from distributed import Client

    from morphoscale.api.run_folder import Run
    from morphoscale.store.manifest import Manifest

PathLike = str | os.PathLike[str]

_SETTING_OF = {
    "control": "screen.control",
    "positive_control": "screen.positive_control",
    "channel": "input.channel",
    "pixel_size_um": "input.pixel_size_um",
    "interval_min": "input.interval_min",
    "preset": "preset",
    "seed": "seed",
    "workers": "cluster.workers",
    "scheduler": "cluster.scheduler",
}
_WHERE_TO_RUN = ("cluster.workers", "cluster.scheduler", "cluster.slurm.")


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
    segmenter: PathLike | Callable[[Any], Any] | None = None,
    extra_properties: Sequence[Callable[..., Any]] | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    until: str = "report",
    seed: int | None = None,
    overwrite: bool = False,
    share: tuple[int, int] | None = None,
    watch: bool = False,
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
        segmenter: "builtin" (the default), "cellpose", a file from `morphoscale train`, or a
            function from a frame to its labels.
        extra_properties: Functions of a cell's mask, or of its mask and image, as scikit-image's
            `regionprops` takes them. Each becomes a feature.
        preset: A published method's settings.
        config: A TOML file of settings.
        settings: Single settings, which win over the file's: `{"embed.length": 6}`.
        until: The last stage to run.
        seed: Seeds every sample and every fit. Default: 0.
        overwrite: Go ahead even if that discards finished image work, or the plate map.
        share: `(k, n)`: do only the image stages, of the k-th of n shares of the fields.
        watch: Follow the input as files arrive, until interrupted.
        workers: Worker processes to start on this machine. Default: one a core.
        scheduler: The address or scheduler file of a running Dask cluster.
        client: A Dask client to run on. It is left open.
        progress: Whether to show progress and notes on standard error.

    Raises:
        InputError: The input or the settings were refused.
        MorphoscaleError: The run stopped, or finished without some fields. What it did is kept.
    """
    return _run(locals(), {})


def resume(out: PathLike, **changes: Any) -> "Run":
    """Go on with a run as it was made, with any of `run`'s options on top.

    A run cannot keep Python functions, so those must be given again.
    """
    manifest = open(out).manifest
    if not manifest.input:
        raise InputError(f"{out} holds no run to go on with. Start one with `morphoscale run`.")
    arguments = inspect.signature(run).bind(manifest.input, out, **changes)
    arguments.apply_defaults()
    options = arguments.arguments
    _require_functions(manifest, options, out)
    if options["plate_map"] is None:
        options["plate_map"] = manifest.plate_map
    earlier = dict(manifest.given)
    if options["masks"] is not None:
        earlier.pop("segment.model", None)
    elif options["segmenter"] is None:
        options["masks"] = manifest.masks
    if any(options[name] is not None for name in ("workers", "scheduler", "client")):
        earlier = {k: value for k, value in earlier.items() if not k.startswith(_WHERE_TO_RUN)}
    return _run(options, earlier)


def open(path: PathLike) -> "Run":
    """Open a run folder for reading."""
    from morphoscale.api.run_folder import Run
    from morphoscale.store.location import Location

    return Run(Location.of(path))


def _run(options: Mapping[str, Any], earlier: Mapping[str, Any]) -> "Run":
    from morphoscale.config import choose_settings

    _check(options)
    segmenter, out = options["segmenter"], options["out"]
    values = {_SETTING_OF[name]: options[name] for name in _SETTING_OF if options[name] is not None}
    if segmenter and not callable(segmenter):
        values["segment.model"] = os.fspath(segmenter)
    values = {**(options["settings"] or {}), **values}
    settings, given = choose_settings(options["config"], values, earlier)
    if settings.cluster.is_local:
        prepare_workers()

    from morphoscale.api.watching import watch
    from morphoscale.paths import absolute
    from morphoscale.pipeline.request import Request
    from morphoscale.pipeline.run import run_request
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location
    from morphoscale.store.manifest import STAGES

    if (until := options["until"]) not in STAGES:
        raise InputError(f'There is no stage "{until}". The stages are {", ".join(STAGES)}.')
    masks, plate_map = options["masks"], options["plate_map"]
    request = Request(
        input=absolute(options["input"]),
        folder=RunFolder(Location.of(out)),
        settings=settings,
        masks=absolute(masks) if masks else None,
        plate_map=absolute(plate_map) if plate_map else None,
        given=given,
        segmenter=segmenter if callable(segmenter) else None,
        properties=tuple(options["extra_properties"] or ()),
        until=until,
        overwrite=options["overwrite"],
        share=options["share"],
    )
    try:
        update = watch if options["watch"] else run_request
        update(request, options["client"], show_progress=options["progress"])
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise MorphoscaleError(
            f"The disk that holds {out} is full. Finished work is kept: make room, and run the "
            "same command to go on."
        ) from error
    return open(out)


def _check(options: Mapping[str, Any]) -> None:
    if sum(options[name] is not None for name in ("workers", "scheduler", "client")) > 1:
        raise InputError("Give the number of workers or a cluster to run on, not both.")
    if options["masks"] is not None and options["segmenter"] is not None:
        raise InputError("Give masks or a segmenter, not both.")
    if options["watch"] and options["share"]:
        raise InputError("A share of a job array cannot watch for new files.")
    if (share := options["share"]) and not 1 <= share[0] <= share[1]:
        raise InputError(f"There is no share {share[0]} of {share[1]}. They are counted from 1.")


def _require_functions(manifest: "Manifest", options: Mapping[str, Any], out: PathLike) -> None:
    for option, names in manifest.functions.items():
        if options[option] is None:
            raise InputError(
                f"{out} was made with the Python function {', '.join(names)}, which it cannot "
                f"keep. Go on from Python: ms.resume(out, {option}=...)."
            )
