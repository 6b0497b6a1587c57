"""The stage's steps, in order."""

from dataclasses import replace

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.latent.names import code_names
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode import codes, flags
from morphoscale.pipeline.encode.models import CodeCard, read_code_card, write_code_model
from morphoscale.pipeline.encode.omega import choose_omega
from morphoscale.pipeline.encode.plan import Encoding
from morphoscale.pipeline.encode.train import LEAST_CROPS, trained_model
from morphoscale.store.results import Results

_TOO_FEW = f"There are fewer than {LEAST_CROPS} whole, live cells, too few to learn codes from."


def encode(context: Context, encoding: Encoding) -> Context:
    """Add the columns that the settings ask for, and drop those that they no longer do.

    Returns the context of the later stages, whose digests cover the new columns that they read.
    """
    if encoding.dead_model:
        context = replace(context, cell_digests=flags.flag_dead(context, encoding.dead_model))
    else:
        _drop(context, flags.GROUP)
    card = _code_model(context, encoding) if encoding.size else None
    if card is None:
        _drop(context, codes.GROUP)
        context.manifest.choices.pop("latent.omega", None)
        return context
    context.manifest.weights[codes.WEIGHTS] = card.sha256
    codes.write_codes(context)
    choose_omega(context)
    if not encoding.in_snippets:
        return context
    digests = {key: codes.codes_digest(context, key) for key in context.cell_digests}
    return replace(context, cell_digests=digests, features=context.features + code_names(card.size))


def _code_model(context: Context, encoding: Encoding) -> CodeCard | None:
    if given := encoding.model:
        card = read_code_card(context.folder)
        if card and card.sha256 == given.sha256:
            return card
        return write_code_model(context.folder, given.content, size=encoding.size)
    if card := trained_model(context):
        rounds = pd.DataFrame(card.rounds)
        context.results("encode", card.sha256, lambda: Results({"latent_training": rounds}))
    elif encoding.in_snippets:
        raise InputError(f'{_TOO_FEW} Take "codes" out of embed.features, or give latent.model.')
    else:
        context.results("encode", "too few cells", lambda: Results(notes=[_TOO_FEW]))
    return card


def _drop(context: Context, group: str) -> None:
    (context.folder.root / "tables" / group).remove()
