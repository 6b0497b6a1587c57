"""A frozen reference: an earlier run whose model is applied to this one unchanged."""

import math

from morphoscale.embed.saved import FORMAT_VERSION
from morphoscale.errors import InputError
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import ATLAS, CARD, SPACE, ModelCard, read_card
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location
from morphoscale.track.names import MOTION

SCALE_TOLERANCE = 0.02
"""Between pixel sizes or intervals. Real acquisition times wander by about this much."""


def open_reference(path: str) -> RunFolder:
    """The run that `embed.reference` names, if it has a model that this release can apply."""
    folder = RunFolder(Location.of(path))
    content = (folder.model / CARD).read_json() if not folder.root.is_file() else None
    if content is None:
        raise InputError(
            f"embed.reference: {path} holds no embedding. Name the output folder of a finished "
            "run that had snippets."
        )
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"embed.reference: the model in {path} has format version "
            f"{content.get('format_version')}, and this release applies version {FORMAT_VERSION}. "
            "Run the reference again with this release."
        )
    return folder


def adopt_reference(context: Context, reference: RunFolder) -> None:
    """Copy the reference's model into this run, which then stands on its own."""
    card = ModelCard.model_validate((reference.model / CARD).read_json())
    _check_comparable(context, reference, card)
    if read_card(context.folder) != card:
        (context.folder.model / CARD).remove()
        for name in (SPACE, ATLAS, CARD):
            (context.folder.model / name).write_bytes((reference.model / name).read_bytes())


def _check_comparable(context: Context, reference: RunFolder, card: ModelCard) -> None:
    ours, theirs = context.manifest, reference.manifest()
    problem = f"embed.reference: the model in {reference.root} does not fit this input."
    if missing := sorted(set(card.features) - {*context.features, *MOTION}):
        raise InputError(f'{problem} It needs the feature "{missing[0]}", which these cells lack.')
    disc = theirs.settings["features"]["zernike_disc"]
    if disc != context.settings.features.zernike_disc:
        raise InputError(
            f"{problem} It was measured with --set features.zernike_disc={disc}. Use the same."
        )
    scales = [
        ("pixel size", "um", "--pixel-size", ours.pixel_size_um, theirs.pixel_size_um),
        ("interval", "min", "--interval", ours.interval_min, theirs.interval_min),
    ]
    for name, unit, option, here, there in scales:
        if here and there and not math.isclose(here, there, rel_tol=SCALE_TOLERANCE):
            raise InputError(
                f"{problem} Its {name} is {there:g} {unit}, and here it is {here:g} {unit}. "
                f"Correct it with {option}, or run without the reference."
            )
