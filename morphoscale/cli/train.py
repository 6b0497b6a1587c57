"""`morphoscale train`."""

from pathlib import Path
from typing import Annotated

import typer

from morphoscale.cli import options
from morphoscale.errors import InputError

_CLASSIFIER_STEPS = 2000


def train(
    input: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="A folder of images, a container file, an OME-Zarr, or a corrected run's folder.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="FILE", help="The new model's file."),
    ],
    masks: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="Teacher: label images of some cells or all, laid out like INPUT."
        ),
    ] = None,
    cellpose: Annotated[bool, typer.Option("--cellpose", help="Teacher: Cellpose.")] = False,
    nuclei: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="Teacher: a nuclear stain.")
    ] = None,
    cytoplasm: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="Teacher: a cytoplasmic stain.")
    ] = None,
    predict_stain: Annotated[
        bool,
        typer.Option(
            "--predict-stain", help="Learn the stain itself and segment the prediction (UPSIDE)."
        ),
    ] = False,
    channel: options.Channel = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_PATH",
            help="builtin, scratch, or an earlier model. Default: builtin, or a run's own.",
        ),
    ] = None,
    frames: Annotated[
        int, typer.Option(metavar="N", min=1, max=500, help="Frames to use, over wells and time.")
    ] = 36,
    steps: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Steps: 1200, or 150 from the movie alone, or 2000 for live/dead.",
        ),
    ] = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
) -> None:
    """Teach the small network your own images, by one teacher or by the movie alone.

    Give a run folder to learn from the masks that you corrected or approved in `view`.

    Or give a folder from `crops`, sorted into live/ and dead/, to train the live/dead classifier.
    """
    from morphoscale.api import runs
    from morphoscale.commands.train import train_segmenter
    from morphoscale.commands.train_corrections import train_on_corrections
    from morphoscale.commands.train_dead import train_classifier
    from morphoscale.commands.train_teachers import Teacher
    from morphoscale.latent.sorting import is_sorting_folder
    from morphoscale.store.folder import RunFolder
    from morphoscale.store.location import Location

    settings = options.settings(config, assignments, {"input.channel": channel, "seed": seed})
    has_teacher = masks or cellpose or nuclei or cytoplasm
    if is_sorting_folder(Path(input)) and not has_teacher:
        typer.echo(
            train_classifier(Path(input), out, steps or _CLASSIFIER_STEPS, settings.seed).summary()
        )
        return
    if RunFolder(Location.of(input)).read_manifest():
        if has_teacher or predict_stain or channel:
            raise InputError(
                f"{input} is a run folder, where your corrections teach. For another teacher or "
                "channel, give the folder of images."
            )
        retrained = train_on_corrections(
            runs.open(input), out, settings, start=start, frames=frames, steps=steps
        )
        typer.echo(retrained.summary())
        return
    trained = train_segmenter(
        input,
        out,
        Teacher(masks, cellpose, nuclei, cytoplasm),
        settings,
        predict_stain=predict_stain,
        start=start or "builtin",
        frames=frames,
        steps=steps,
    )
    typer.echo(trained.summary())
