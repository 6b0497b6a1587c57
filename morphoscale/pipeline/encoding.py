"""What the settings ask of the `encode` stage, checked before any work is done."""

from dataclasses import dataclass, field

import pandas as pd

from morphoscale.config import Settings
from morphoscale.embed.selection import select_features
from morphoscale.errors import InputError
from morphoscale.latent.names import Size, code_kind, code_names
from morphoscale.store.location import Location
from morphoscale.store.models import CODE_MODEL
from morphoscale.store.reference import Reference

LARGEST_MODEL_BYTES = 200_000_000


@dataclass(frozen=True)
class Encoding:
    size: Size | None = None
    """Of the VAEs. None if cells get no codes."""
    in_snippets: bool = False
    model: bytes | None = field(default=None, repr=False)
    """The content of the VAEs' file. None if they are this run's to train."""
    dead_model: bytes | None = field(default=None, repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        """The codes that snippets may hold."""
        return code_names(self.size) if self.size and self.in_snippets else ()


def plan_encoding(
    settings: Settings, features: tuple[str, ...], wells: pd.DataFrame, reference: Reference | None
) -> Encoding:
    """For a run of images whose cells have these measured `features`."""
    latent = settings.latent
    if latent.types and latent.types not in wells:
        raise InputError(
            f'latent.types: the plate map has no column "{latent.types}". '
            f"Choose among {', '.join(wells.columns)}."
        )
    dead_model = _dead_model(latent.dead_model) if latent.dead_model else None
    # A reference whose snippets hold codes only fits cells that its own VAEs have encoded.
    if reference and (theirs := reference.files.get(CODE_MODEL)):
        if latent.model:
            raise InputError(
                "The snippets of embed.reference hold the codes of its own VAEs. "
                "Leave out latent.model."
            )
        return Encoding(
            _size(theirs, f"{reference.facts.source}/{CODE_MODEL}"), True, theirs, dead_model
        )
    model = _read(latent.model, "latent.model") if latent.model else None
    size = _size(model, str(latent.model)) if model is not None else latent.size
    chosen = select_features(settings.embed.features, features + code_names(size))
    in_snippets = any(map(code_kind, chosen)) and not reference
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


def _size(content: bytes, name: str) -> Size:
    from morphoscale.latent.model import CodeModel

    return CodeModel.from_bytes(content, name).size


def _dead_model(path: str) -> bytes:
    from morphoscale.latent.dead import DeadClassifier

    content = _read(path, "latent.dead_model")
    DeadClassifier.from_bytes(content, path)
    return content


def _read(path: str, setting: str) -> bytes:
    file = Location.of(path)
    if not file.is_file():
        raise InputError(f"{setting}: {path} is not a file. Name a model's .safetensors file.")
    if file.fs.size(file.url) > LARGEST_MODEL_BYTES:
        raise InputError(
            f"{setting}: {path} is over {LARGEST_MODEL_BYTES // 10**6} MB, so morphoscale did not "
            "write it."
        )
    return file.read_bytes()
