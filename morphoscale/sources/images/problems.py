"""What has to be settled before a run, each with its remedy."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.sources.images.assembly import Duplicate
from morphoscale.sources.images.continuity import OVERRIDE
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.planes import PlaneReader, size_text, spread
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import counted, some

_TRIES = 4
_MAX_HOLES_A_FRAME, _FEW_HOLES = 4, 20

_Series = Sequence[Mapping[int, Plane]]


def of_layout(
    root: str,
    leading: Sequence[StoredImage],
    duplicates: Sequence[Duplicate],
    settings: InputSettings,
) -> list[str]:
    problems = []
    depth = len({image.z for image in leading})
    if depth > 1 and settings.z is None:
        is_one_frame = not any(image.frame or image.moment for image in leading)
        problems.append(
            f"{root} holds z-stacks of {depth} planes. Choose a plane, as in --set input.z="
            f"{(depth + 1) // 2}, or a projection: --set input.z=max (or mean or min)."
            + " If the planes are time points, add --set input.axes=T."
            * is_one_frame
        )
    if duplicates:
        problems.append(
            f"{counted(len(duplicates), 'duplicate')} of the same well, field, channel and time: "
            f"{some((f'{d.first} and {d.second}' for d in duplicates), limit=3)}. "
            "Remove one of each pair."
        )
    return problems


def mixtures(images: Sequence[StoredImage]) -> list[str]:
    """Frames from one camera share a size, and so does each stack. A channel has one bit depth."""
    groups: dict[tuple[str, object], list[tuple[str, str]]] = defaultdict(list)
    text_of = cache(size_text)
    for image in images:
        movie = None if image.moment else (image.plate, image.well, image.field)
        groups["frame sizes", movie].append((text_of(image.shape), image.file.path))
        groups["bit depths", image.channel].append((image.dtype, image.file.path))
    for (what, _), group in groups.items():
        if len(counts := Counter(value for value, _ in group)) > 1:
            usual = counts.most_common(1)[0][0]
            odd = dict.fromkeys(f"{path} is {value}" for value, path in group if value != usual)
            return [
                f"Mixed {what}: {some(odd, limit=3)}, but {dict(group)[usual]} is {usual}. "
                "Remove the odd ones, or export them again."
            ]
    return []


def of_pixels(root: str, leading: Sequence[StoredImage], series: _Series) -> list[str]:
    """One image is decoded: only that shows a codec that is missing, or real colour."""
    if not series:
        absent = some(dict.fromkeys(image.file.path for image in leading), limit=2)
        return [f"{root} describes images whose pixels are not there: {absent}."]
    failure = ""
    with PlaneReader() as reader:
        for planes in spread(series, _TRIES):
            for plane in spread(list(planes.values()), _TRIES):
                try:
                    reader.image(plane)
                except UnreadableImageError as error:
                    failure = failure or str(error)
                except InputError as error:
                    return [str(error)]
                else:
                    return []
    return [f"None of the images that were tried can be decoded. {failure}"]


def sparse_numbers(series: _Series) -> list[str]:
    """Numbers that leave a movie mostly holes do not count frames."""
    for planes in series:
        holes = max(planes) - min(planes) + 1 - len(planes)
        if holes > max(_FEW_HOLES, _MAX_HOLES_A_FRAME * len(planes)):
            before, after = max(pairwise(planes), key=lambda pair: pair[1] - pair[0])
            return [
                f"By their names, {counted(len(planes), 'frame')} would have {holes:,} holes "
                f"among them, most between {planes[before].name} and {planes[after].name}. Move "
                f"away what is not of this movie. If the scans were missed, add {OVERRIDE}."
            ]
    return []
