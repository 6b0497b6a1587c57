"""The stage's models in the run folder, and the one copy of each that a worker holds.

A model that the user names is copied into `model/`, so the run stands on its own and workers need
not see the original.
"""

import hashlib
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from morphoscale.latent.names import Size
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

if TYPE_CHECKING:
    from morphoscale.latent.dead import DeadClassifier
    from morphoscale.latent.model import CodeModel

CODE_MODEL, CODE_CARD, DEAD_MODEL = "latent.safetensors", "latent.json", "dead.safetensors"


class CodeCard(BaseModel):
    """latent.json: where the VAEs beside it came from. It is written after them."""

    sha256: str
    size: Size
    recipe: str = ""
    """The digest of the settings and calibration behind it; empty if it was trained elsewhere."""
    cells: str = ""
    """The digest of the cell tables that it was trained on."""
    n_crops: int = 0
    rounds: list[dict[str, Any]] = []


def read_code_card(folder: RunFolder) -> CodeCard | None:
    content = (folder.model / CODE_CARD).read_json()
    return None if content is None else CodeCard.model_validate(content)


def write_code_model(folder: RunFolder, content: bytes, **card: Any) -> CodeCard:
    described = CodeCard(sha256=hashlib.sha256(content).hexdigest(), **card)
    (folder.model / CODE_CARD).remove()
    (folder.model / CODE_MODEL).write_bytes(content)
    (folder.model / CODE_CARD).write_json(described.model_dump(mode="json"))
    return described


def read_code_model(folder: RunFolder, device: str = "cpu") -> "CodeModel":
    card = CodeCard.model_validate((folder.model / CODE_CARD).read_json())
    return _code_model(folder.model / CODE_MODEL, card.sha256, device)


@lru_cache(maxsize=1)
def _code_model(file: Location, _sha256: str, device: str) -> "CodeModel":
    from morphoscale.latent.model import CodeModel

    return CodeModel.from_bytes(file.read_bytes(), file.url).to(device)


@lru_cache(maxsize=1)
def read_dead_model(folder: RunFolder, _sha256: str, device: str) -> "DeadClassifier":
    from morphoscale.latent.dead import DeadClassifier

    file = folder.model / DEAD_MODEL
    return DeadClassifier.from_bytes(file.read_bytes(), file.url).to(device)
