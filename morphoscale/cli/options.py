"""Options that several commands share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from morphoscale.config import Settings

Input = Annotated[
    str,
    typer.Argument(
        metavar="INPUT",
        help="A folder of images, a container file, an OME-Zarr, or a table of tracked cells.",
    ),
]
RunFolder = Annotated[str, typer.Argument(metavar="OUT", help="A run folder.")]
PlateMap = Annotated[str | None, typer.Option(metavar="FILE", help="Each well's condition.")]
Masks = Annotated[
    str | None, typer.Option(metavar="PATH", help="Your own label images, laid out like INPUT.")
]
Channel = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The label-free channel, if its name does not say so."),
]
Segmenter = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_PATH", help="builtin (the default), cellpose, or a file from `train`."
    ),
]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="A paper's settings.")]
Config = Annotated[str | None, typer.Option(metavar="FILE.toml", help="A file of settings.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="One setting. May be repeated."),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Seeds every sample and every fit.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Local worker processes. Default: one a core.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="The address or scheduler file of a Dask cluster."),
]


def settings(
    config: str | None, assignments: list[str] | None, options: Mapping[str, object]
) -> "Settings":
    """The settings from a file, `--set`, and those of the named `options` that were given."""
    from morphoscale.config import load_settings, parse_assignments

    given = {name: value for name, value in options.items() if value is not None}
    return load_settings(config, parse_assignments(assignments or []) | given)
