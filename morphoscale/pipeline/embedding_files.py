"""What the embedding leaves in the run folder, and the digests that say whether it is current.

`model/` holds `space.npz`, `atlas.npz` and `embedding.json`, or none of them if no snippet exists.
"""

from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from morphoscale.embed.atlas import Atlas
from morphoscale.embed.saved import FORMAT_VERSION, from_arrays
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.space import SnippetSpace
from morphoscale.pipeline.context import Context
from morphoscale.store.digest import digest
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

SPACE, ATLAS, CARD = "space.npz", "atlas.npz", "embedding.json"


class ModelCard(BaseModel):
    """embedding.json: what the arrays beside it were fitted on. It is written after them."""

    format_version: int = FORMAT_VERSION
    length: int
    features: tuple[str, ...]
    backend: str
    fitted_snippets: int
    microstates: int
    space_digest: str
    atlas_digest: str


def read_card(folder: RunFolder) -> ModelCard | None:
    """None if the run has no model, for want of snippets."""
    content = (folder.model / CARD).read_json()
    return None if content is None else ModelCard.model_validate(content)


def read_space(folder: RunFolder) -> SnippetSpace:
    return from_arrays(SnippetSpace, _model_arrays(folder.model / SPACE))


def read_atlas(folder: RunFolder) -> Atlas:
    return from_arrays(Atlas, _model_arrays(folder.model / ATLAS))


def _model_arrays(file: Location) -> dict[str, Any]:
    """Read once in each process, and again when the file's digest changes."""
    return _read_arrays(file, file.arrays_digest())


@lru_cache(maxsize=2)
def _read_arrays(file: Location, _digest: str | None) -> dict[str, Any]:
    return file.read_arrays()


def space_digest(context: Context) -> str:
    """Changes when any snippet's vector may. The map's settings are no part of it."""
    if context.settings.embed.reference:
        return digest(_cells_digest(context), _card(context).space_digest)
    settings = context.settings.embed.model_dump(include=set(SpaceSettings.model_fields))
    cells = _cells_digest(context)
    return digest(FORMAT_VERSION, cells, context.features, settings, context.settings.seed)


def embedding_digest(context: Context) -> str:
    """Changes when any row of the `snippets` group may."""
    if context.settings.embed.reference:
        return digest(space_digest(context), _card(context).atlas_digest)
    return digest(space_digest(context), context.settings.embed)


def _cells_digest(context: Context) -> str:
    return digest([(field.key, context.cell_digests[field.key]) for field in context.fields])


def _card(context: Context) -> ModelCard:
    """The reference's card, which `embed` has copied into this run."""
    return ModelCard.model_validate((context.folder.model / CARD).read_json())
