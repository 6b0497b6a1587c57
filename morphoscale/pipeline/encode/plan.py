"""What the settings ask of the `encode` stage, checked before any work is done."""

import hashlib
from dataclasses import dataclass, field

import pandas as pd

from morphoscale.config import Settings
from morphoscale.embed.selection import select_features
from morphoscale.errors import InputError
from morphoscale.latent.names import Size, code_kind, code_names
from morphoscale.pipeline.embedding_files import read_card
from morphoscale.pipeline.encode.models import CODE_MODEL
from morphoscale.pipeline.reference import open_reference
from morphoscale.store.digest import digest
from morphoscale.store.location import Location

LARGEST_MODEL_BYTES = 200_000_000


@dataclass(frozen=True)
class GivenModel:
    """The content of a model file that the user named."""

    content: bytes = field(repr=False)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Encoding:
    size: Size | None = None
    """Of the VAEs. None if cells get no codes."""
    in_snippets: bool = False
    model: GivenModel | None = None
    """None if the VAEs are this run's to train."""
    dead_model: GivenModel | None = None

    @property
    def digest(self) -> str:
        return digest([given and given.sha256 for given in (self.model, self.dead_model)])


def plan_encoding(settings: Settings, features: tuple[str, ...], wells: pd.DataFrame) -> Encoding:
    """For a run of images whose cells have these classic `features`."""
    latent = settings.latent
    if latent.types and latent.types not in wells:
        raise InputError(
            f'latent.types: the plate map has no column "{latent.types}". '
            f"Choose among {', '.join(wells.columns)}."
        )
    dead_model = _dead_model(latent.dead_model) if latent.dead_model else None
    if path := _reference_model(settings):
        if latent.model:
            raise InputError(
                "The snippets of embed.reference hold the codes of its own VAEs. "
                "Leave out latent.model."
            )
        theirs, size = _code_model(path, "embed.reference")
        return Encoding(size, True, theirs, dead_model)
    model, size = _code_model(latent.model, "latent.model") if latent.model else (None, latent.size)
    chosen = select_features(settings.embed.features, features + code_names(size))
    in_snippets = any(map(code_kind, chosen)) and not settings.embed.reference
    wanted = in_snippets or latent.enabled or latent.model
    return Encoding(size if wanted else None, in_snippets, model, dead_model)


def refuse_encoding(settings: Settings, table: str) -> None:
    """A table of tracks has no pixels to encode."""
    latent = settings.latent
    if latent.enabled or latent.model or latent.dead_model:
        raise InputError(
            f"{table} is a table of tracks, and learned codes and dead-cell flags need images. "
            "Leave out the `latent` settings, and the preset upside."
        )


def _reference_model(settings: Settings) -> str | None:
    """A reference whose snippets hold codes only fits cells that its own VAEs have encoded."""
    if not settings.embed.reference:
        return None
    reference = open_reference(settings.embed.reference)
    card = read_card(reference)
    has_codes = card is not None and any(map(code_kind, card.features))
    return (reference.model / CODE_MODEL).url if has_codes else None


def _code_model(path: str, setting: str) -> tuple[GivenModel, Size]:
    from morphoscale.latent.model import CodeModel

    given = _read(path, setting)
    return given, CodeModel.from_bytes(given.content, path).size


def _dead_model(path: str) -> GivenModel:
    from morphoscale.latent.dead import DeadClassifier

    given = _read(path, "latent.dead_model")
    DeadClassifier.from_bytes(given.content, path)
    return given


def _read(path: str, setting: str) -> GivenModel:
    file = Location.of(path)
    if not file.is_file():
        raise InputError(f"{setting}: {path} is not a file. Name a model's .safetensors file.")
    if file.fs.size(file.url) > LARGEST_MODEL_BYTES:
        raise InputError(
            f"{setting}: {path} is over {LARGEST_MODEL_BYTES // 10**6} MB, so morphoscale did not "
            "write it."
        )
    return GivenModel(file.read_bytes())
