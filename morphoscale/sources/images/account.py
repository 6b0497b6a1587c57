"""The short account of how images were understood: what was read, and what was not."""

from collections.abc import Mapping, Sequence

from morphoscale.keys import FieldKey
from morphoscale.sources.files import File
from morphoscale.sources.images.discovery import Found
from morphoscale.sources.images.formats import is_image
from morphoscale.sources.images.inventory import Movie
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.wording import counted, some


def listed(files: Sequence[File], noun: str) -> str:
    """`2 other files: a.txt, b.txt`."""
    return f"{counted(len(files), noun)}: {some(file.relative for file in files)}"


def files(found: Found, derived: Sequence[File]) -> list[str]:
    """Every file that gives no image, and what the readers assumed or left out."""
    images = [file for file in found.unused if is_image(file)]
    others = [file for file in found.unused if not is_image(file)]
    notes = [f"Left out {listed(images, 'other image')}."] if images else []
    if derived:
        notes.append(f"Not read as images, being masks or the like: {listed(derived, 'file')}.")
    if others:
        notes.append(f"Not used: {listed(others, 'other file')}.")
    if damaged := [image.file.relative for image in found.damaged]:
        notes.append(f"{counted(len(damaged), 'image')} cannot be opened: {some(damaged)}.")
    if assumed := next((image for image in found.images if image.time_is_assumed), None):
        notes.append(
            f"{assumed.file.relative} does not say what its pages are. They are read as time."
        )
    return notes + list(dict.fromkeys(image.note for image in found.images if image.note))


def unplaced(images: Sequence[StoredImage]) -> list[str]:
    first = {image.field: image.file.relative for image in reversed(images) if not image.well}
    if len(first) < 2:
        return []
    return [
        f"Nothing names the wells of these {len(first)} movies "
        f"({some(sorted(set(first.values())), 4)}), so they are fields of well A01. To compare "
        "them, give a sample sheet, which `morphoscale inspect INPUT --write-samples samples.csv` "
        "starts. If their names hold wells, describe them with input.pattern."
    ]


def holes(
    images: Sequence[StoredImage],
    movies: Mapping[FieldKey, Movie],
    channel: str,
    times_h: Mapping[str, Sequence[float]],
) -> list[str]:
    missed = {
        key: count
        for key, movie in movies.items()
        if (count := len(times_h[key.plate]) - len(movie.planes[channel]))
    }
    notes = []
    if missed:
        fields = [
            f"{key} ({some(_missing_frames(movies[key], channel, len(times_h[key.plate])))})"
            for key in list(missed)[:4]
        ]
        notes.append(
            f"{counted(sum(missed.values()), 'missed scan')} in {counted(len(missed), 'field')}, "
            f"by frame: {'; '.join(fields)}{'; and more' if len(missed) > 4 else ''}."
        )
    places = dict.fromkeys((image.plate, image.well, image.field) for image in images)
    expected = (FieldKey(plate, well, int(field)) for plate, well, field in places)
    if movies and (empty := [f"({key})" for key in expected if key not in movies]):
        notes.append(f"No {channel} image in {counted(len(empty), 'field')}: {some(empty)}.")
    return notes


def _missing_frames(movie: Movie, channel: str, n_frames: int) -> list[int]:
    return [frame for frame in range(n_frames) if frame not in movie.planes[channel]]
