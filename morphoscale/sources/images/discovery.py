"""From a path to its shots: recognise the names, then let headers say the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.paths import is_remote
from morphoscale.sources.files import File
from morphoscale.sources.images.formats import PICTURES, TIFF, describe, is_image
from morphoscale.sources.images.free_text import name_plates
from morphoscale.sources.images.numbered import numbered_shots, pattern_shots
from morphoscale.sources.images.stills import still_shots
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.vendors import (
    imagexpress,
    incucyte,
    micromanager,
    operetta,
    yokogawa,
)
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import counted, some

MAX_HEADERS = 4000
"""Up to this many files, every header is read. Beyond it, a few for each movie."""

_VENDORS = {
    "Incucyte export": incucyte.export_shots,
    "Operetta export": operetta.operetta_shots,
    "Yokogawa measurement": yokogawa.yokogawa_shots,
    "Micro-Manager acquisition": micromanager.micromanager_shots,
    "ImageXpress plate": imagexpress.imagexpress_shots,
    "Incucyte archive": incucyte.raw_shots,
}
_TIME_IN_NAME = re.compile(r"(?<![a-z])(t|tp|time|timepoint|frame)[_-]?\d", re.IGNORECASE)
_REMOTE_REQUESTS = 16

_Describe = Callable[[File], list[StoredImage]]


class Found(NamedTuple):
    layout: str
    shots: list[StoredImage]
    notes: list[str]


def discover(
    root: str, files: Sequence[File], settings: InputSettings, masks: bool = False
) -> Found:
    """Every image among `files`, with its size and whatever its name and header say about it."""
    images = list(filter(is_image, files))
    _check_contents(root, files, images)

    def header(file: File) -> list[StoredImage]:
        return _choose_scene(file, describe(file, settings, masks), settings.scene)

    layout, named = _recognise(images, files, settings, header, masks)
    if not named:
        raise InputError(f"input.pattern matches no image in {root}, such as {images[0].relative}.")
    shots, notes = _open_frames([s for s in named if _has_time(s) and not s.dtype], header)
    shots += _open_stacks([shot for shot in named if not _has_time(shot)], header)
    shots += [shot for shot in named if shot.dtype]  # from an index that told everything
    used = {shot.file.path for shot in named}
    if unused := [file.relative for file in images if file.path not in used]:
        notes.append(f"Left out {counted(len(unused), 'other image')}: {some(unused)}.")
    if assumed := next((shot for shot in shots if shot.time_is_assumed), None):
        notes.append(
            f"{assumed.file.relative} does not say what its pages are. They are read as time."
        )
    return Found(layout, shots, notes)


def _check_contents(root: str, files: Sequence[File], images: Sequence[File]) -> None:
    if not images:
        holds = f"holds no images, only {some(f.relative for f in files)}" if files else "is empty"
        if [file.path for file in files] == [root]:
            holds = "is not in a format that can be read"
        raise InputError(
            f"{root} {holds}. Give a folder of TIFF or PNG frames, a TIFF stack, an OME-Zarr, "
            "an ND2, CZI or LIF file, or a table of tracked cells."
        )
    top = {name.lower(): name for name in {file.folder.partition("/")[0] for file in images}}
    if "images" in top and "masks" in top:
        raise InputError(
            f"{root} holds both images and masks. Pass them separately: "
            f"{root}/{top['images']} --masks {root}/{top['masks']}"
        )


def _recognise(
    images: Sequence[File],
    files: Sequence[File],
    settings: InputSettings,
    header: _Describe,
    masks: bool,
) -> tuple[str, list[StoredImage]]:
    if settings.pattern:
        shots = pattern_shots(images, settings.pattern)
        if shots or not masks:
            return "the given pattern", shots
    flat = [file for file in images if file.suffix in TIFF | PICTURES]
    for layout, read_names in _VENDORS.items():
        if shots := read_names(flat, files, settings):
            return layout, shots
    if stacks := [file for file in images if file.suffix not in TIFF | PICTURES]:
        layout = "OME-Zarr" if stacks[0].is_zarr else f"{stacks[0].suffix[1:].upper()} file"
        return layout, [StoredImage(file) for file in stacks]
    if settings.stills:
        return "still images", still_shots(flat, masks)
    if len(flat) == 1 or _are_movies(flat, header):
        return "image stack", [StoredImage(f) for f in flat if f.suffix in TIFF or len(flat) == 1]
    return "numbered frames", numbered_shots(flat)


def _are_movies(files: Sequence[File], header: _Describe) -> bool:
    """Whether the files are whole movies, or parts of one OME-TIFF, rather than frames."""
    files = [file for file in files if file.suffix in TIFF]
    for file in files[:: max(1, len(files) // 3)]:
        shots = _try(header, file)
        if any(shot.time_is_assumed for shot in shots) and _TIME_IN_NAME.search(file.name):
            return False
        if any(shot.frame or shot.well or shot.file != file for shot in shots):
            return True
    return False


def _has_time(shot: StoredImage) -> bool:
    return shot.frame is not None or shot.hours is not None


def _try(header: _Describe, file: File) -> list[StoredImage]:
    try:
        return header(file)
    except UnreadableImageError:
        return []


def _choose_scene(file: File, shots: list[StoredImage], scene: int | None) -> list[StoredImage]:
    if scene is None:
        return shots
    scenes = list(dict.fromkeys((shot.well, shot.field) for shot in shots))
    if scene > len(scenes):
        raise InputError(f"input.scene is {scene}, but {file.path} has {len(scenes)}.")
    return [shot for shot in shots if (shot.well, shot.field) == scenes[scene - 1]]


def _open_frames(
    named: Sequence[StoredImage], header: _Describe
) -> tuple[list[StoredImage], list[str]]:
    """Complete the shots of files that hold one time point each.

    A file that is not opened, or will not open, is taken to be like the rest of its channel.
    """
    series: dict[tuple[object, ...], list[StoredImage]] = defaultdict(list)
    for shot in named:
        series[shot.plate, shot.well, shot.field, shot.channel].append(shot)
    files = [shot.file for shot in _sample(list(series.values())) if shot.file.stamp]
    with ThreadPoolExecutor(_REMOTE_REQUESTS if files and is_remote(files[0].path) else 1) as pool:
        opened = pool.map(lambda file: _one_time_point(file, _try(header, file)), files)
        headers = {file.path: shots for file, shots in zip(files, opened, strict=True)}
    readable = defaultdict(list)
    for shot in named:
        if found := headers.get(shot.file.path):
            readable[shot.channel].append(found)
    if files and not readable:
        header(files[0])
    usual = {channel: _commonest(found) for channel, found in readable.items()}
    shots = [
        _merge(shot, inner, len(found) > 1)
        for shot in named
        for found in [headers.get(shot.file.path) or usual.get(shot.channel, [])]
        for inner in found
    ]
    damaged = [file.relative for file in files if not headers[file.path]]
    note = f"{counted(len(damaged), 'image')} cannot be opened: {some(damaged)}."
    return shots, [note] if damaged else []


def _sample(series: Sequence[list[StoredImage]]) -> list[StoredImage]:
    """All files, or else the first of each series and, for their times, all of one per plate."""
    if sum(map(len, series)) <= MAX_HEADERS:
        return [shot for shots in series for shot in shots]
    longest = {shots[0].plate: shots for shots in sorted(series, key=len)}
    firsts = [shots[0] for shots in series[:: 1 + len(series) // MAX_HEADERS]]
    one_per_channel = {shots[0].channel: shots[-1] for shots in series}.values()
    whole = [shot for shots in longest.values() for shot in shots[:MAX_HEADERS]]
    return list(dict.fromkeys([*firsts, *one_per_channel, *whole]))


def _one_time_point(file: File, shots: list[StoredImage]) -> list[StoredImage]:
    """The file's own images. Since its name gives the time, pages of unknown meaning are z."""
    own = [shot for shot in shots if shot.file.path == file.path]
    if len({shot.frame for shot in own if not shot.time_is_assumed}) > 1:
        raise InputError(
            f"{file.path} is named as one frame, but holds a movie. Keep movies and frames apart."
        )
    return [shot._replace(z=shot.frame or 0) if shot.time_is_assumed else shot for shot in own]


def _commonest(headers: Sequence[list[StoredImage]]) -> list[StoredImage]:
    kinds = [(len(shots), shots[0].shape, shots[0].dtype) for shots in headers]
    shots = headers[kinds.index(Counter(kinds).most_common(1)[0][0])]
    return [shot._replace(hours=None) for shot in shots]


def _merge(named: StoredImage, inner: StoredImage, one_of_several: bool) -> StoredImage:
    """What the name says, then what the header says."""
    channel = named.channel or inner.channel
    if one_of_several and named.channel and inner.channel:
        channel = f"{named.channel}_{inner.channel}"
    return inner._replace(
        file=named.file,
        plate=named.plate,
        well=named.well,
        field=named.field,
        channel=channel,
        z=named.z + inner.z,
        frame=named.frame,
        hours=inner.hours if named.hours is None else named.hours,
        moment=named.moment,
        is_elapsed=named.is_elapsed,
        interval_min=named.interval_min or inner.interval_min,
        pixel_size_um=named.pixel_size_um or inner.pixel_size_um,
        time_is_assumed=False,
    )


def _open_stacks(named: Sequence[StoredImage], header: _Describe) -> list[StoredImage]:
    """The shots of files that hold whole movies. Those with no well are fields of one."""
    opened: list[tuple[StoredImage, StoredImage]] = []
    covered: set[str] = set()
    for outer in named:
        if outer.file.path not in covered:
            shots = header(outer.file)
            covered.update(shot.file.path for shot in shots)
            opened += [(outer, shot) for shot in shots]
    plates = name_plates(
        # Files with different wells may be one plate, but each OME-Zarr plate is its own.
        ((shot.plate, _without_suffix(outer.file)), "" if outer.file.is_zarr else shot.well)
        for outer, shot in opened
        if shot.well
    )
    shots = []
    for outer, shot in opened:
        plate = plates.get((shot.plate, _without_suffix(outer.file)), "")
        scene = shot.field if shot.well or outer.channel else f"{outer.file.relative}{shot.field}"
        shots.append(
            shot._replace(
                plate=outer.plate or plate,
                well=outer.well or shot.well,
                field=outer.field or scene,
                channel=outer.channel or shot.channel,
                z=outer.z + shot.z,
            )
        )
    return shots


def _without_suffix(file: File) -> str:
    return re.sub(r"(\.companion)?(\.ome)?\.\w+$", "", file.relative)
