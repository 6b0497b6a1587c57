"""The folder in which a user sorts crops into `live/` and `dead/`.

Each PNG carries its field and its scale, so crops may be moved and renamed freely.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo
from pydantic import AliasChoices, BaseModel, Field

from morphoscale.arrays import Bools, Ints, Pixels
from morphoscale.errors import InputError
from morphoscale.latent.crops import CropScale
from morphoscale.latent.names import SIDE

CLASSES = ("live", "dead")
LEAST_SORTED = 10
MOST_SORTED = 100_000

_TEXT_KEY = "morphoscale"


class Origin(BaseModel):
    """Where a crop was cut, and how."""

    field: str
    frame: int
    label: int
    track_id: int
    scale: CropScale = Field(validation_alias=AliasChoices("scale", "ruler"))
    """Crops that release 0.1.0 wrote, and people have sorted, name it "ruler"."""


@dataclass(frozen=True)
class SortedCrops:
    views: Pixels
    dead: Bools
    fields: Ints
    tracks: Ints
    scale: CropScale


def is_sorting_folder(folder: Path) -> bool:
    return all((folder / name).is_dir() for name in CLASSES)


def write_crop(folder: Path, number: int, view: Pixels, origin: Origin) -> None:
    text = PngInfo()
    text.add_text(_TEXT_KEY, origin.model_dump_json())
    place = re.sub(r"[^A-Za-z0-9]+", "_", origin.field)[-60:]
    name = f"{number:05}_{place}_frame_{origin.frame}_label_{origin.label}.png"
    PIL.Image.fromarray(view).save(folder / name, pnginfo=text)


def read_sorted(folder: Path) -> SortedCrops:
    """The crops under `live/` and `dead/`. Those left unsorted are ignored."""
    live, dead = (_files(folder / name) for name in CLASSES)
    views, origins = zip(*map(_read_crop, live + dead), strict=True)
    return SortedCrops(
        np.stack(views),
        np.arange(len(views)) >= len(live),
        np.unique([origin.field for origin in origins], return_inverse=True)[1],
        np.unique([f"{o.field}, {o.track_id}" for o in origins], return_inverse=True)[1],
        _one_scale(origins, live + dead),
    )


def _files(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.rglob("*.png") if not file.name.startswith("."))
    if not LEAST_SORTED <= len(files) <= MOST_SORTED:
        raise InputError(
            f"{folder} holds {len(files):,} crops. Move between {LEAST_SORTED} and "
            f"{MOST_SORTED:,} into each of live/ and dead/; about 100 each is a good start."
        )
    return files


def _read_crop(file: Path) -> tuple[Pixels, Origin]:
    try:
        with PIL.Image.open(file) as image:
            if (image.mode, image.size) != ("L", (SIDE, SIDE)):
                raise ValueError("it was converted or resized")
            return np.asarray(image), Origin.model_validate_json(image.info[_TEXT_KEY])
    except (KeyError, OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(
            f"{file} is not a crop as `morphoscale crops` wrote it. Take it out; sort crops by "
            "moving them, without saving them from an editor."
        ) from error


def _one_scale(origins: tuple[Origin, ...], files: list[Path]) -> CropScale:
    for origin, file in zip(origins, files, strict=True):
        if origin.scale != origins[0].scale:
            raise InputError(
                f"{file} and {files[0]} were cut at different scales. Sort the crops of one run."
            )
    return origins[0].scale
