"""The index files that instruments write beside their images, and the plates that folders make."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TypeVar
from xml.etree.ElementTree import Element, ParseError, iterparse

from morphoscale.errors import InputError
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.free_text import name_plates
from morphoscale.sources.images.stored_image import StoredImage

Index = TypeVar("Index")


def nearest(
    candidates: Iterable[File], read: Callable[[File], Index]
) -> Callable[[str], Index | None]:
    """A lookup from a folder to the index in it or above it. Each index is read once."""
    by_folder = {file.folder: file for file in candidates}

    @cache
    def lookup(folder: str) -> Index | None:
        if folder not in by_folder:
            return lookup(folder.rpartition("/")[0]) if folder else None
        try:
            return read(by_folder[folder])
        except (ParseError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{by_folder[folder].path} is damaged ({error!r}). Copy it again, or remove it "
                "and give --pixel-size and --interval."
            ) from None

    return lookup


def elements(file: File, *tags: str) -> Iterator[tuple[str, Element]]:
    """The elements with these tags, in any namespace, without holding the whole document."""
    with open_file(file.path) as stream:
        for _, element in iterparse(stream):
            if (tag := element.tag.rpartition("}")[2]) in tags:
                yield tag, element
                element.clear()


def iso_hours(text: str | None) -> float | None:
    """Hours since 1970 of an ISO 8601 time."""
    if not text:
        return None
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() / 3600


def on_plates(found: Sequence[tuple[StoredImage, str]]) -> list[StoredImage]:
    """Images with their acquisition's folder, which parts plates of the same name."""
    plates = name_plates(((image.plate, folder), image.well) for image, folder in found)
    return [image._replace(plate=plates[image.plate, folder]) for image, folder in found]


def with_planned_end(images: Sequence[StoredImage], planned: Sequence[int]) -> list[StoredImage]:
    """Stretch each plate's axis to the frames that its index announces for each image, so that a
    failed last scan shows as a hole."""
    ends = {
        image.plate: (image, count) for image, count in zip(images, planned, strict=True) if count
    }
    absent = [
        image._replace(file=image.file._replace(stamp=""), frame=count - 1, hours=None)
        for image, count in ends.values()
    ]
    return [*images, *absent]
