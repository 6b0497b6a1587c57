"""ImageJ ROI sets: each outline is a cell on the image at its position in the stack."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from morphoscale.arrays import Image, Ints
from morphoscale.errors import InputError
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.damage import decoding
from morphoscale.sources.images.inventory import Plane, Slice
from morphoscale.sources.images.stored_image import Read
from morphoscale.wording import counted

SUFFIX = ".zip"
MAX_ROI_BYTES = 2**30

_AREAS = {ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}
# A centre that lies exactly on an edge counts on one side only, so that areas are unbiased.
_NUDGE_PX = 1e-3
# The ROI Manager names an outline by its slice, y and x.
_NAME = re.compile(r"(\d{4,})-\d{4,}-\d{4,}(-\d+)?")


def is_roi_set(file: File) -> bool:
    if file.suffix != SUFFIX or not file.stamp:
        return False
    with suppress(zipfile.BadZipFile), open_file(file.path) as stream:
        return bool(_members(zipfile.ZipFile(stream)))
    return False


def roi_planes(file: File, images: Mapping[int, Plane]) -> tuple[dict[int, Plane], list[str]]:
    """A mask for each of a movie's frames, and notes on what has no outline or no area."""
    with decoding(file.path):
        outlines, n_others = _read(file.path)
    if not outlines:
        raise InputError(f"{file.path} holds only points or lines. Outline the cells as areas.")
    # ImageJ opens a folder's files as a stack with no holes.
    is_stack = len({image.slices[0].path for image in images.values()}) == 1
    positions = {f: f + 1 if is_stack else order for order, f in enumerate(images, 1)}
    if len(images) == 1 and len(outlines) == 1:
        positions = dict.fromkeys(images, *outlines)
    elif 0 in outlines:
        raise InputError(
            f"{file.path} has outlines with no position in the stack. In ImageJ, add each to the "
            "ROI Manager while its frame is shown."
        )
    elif max(outlines) > max(positions.values()):
        raise InputError(
            f"{file.path} has outlines on image {max(outlines)} of the stack, but its movie has "
            f"{counted(len(images), 'frame')}. Give the ROI set that was drawn on this movie."
        )
    planes = {}
    for frame, image in images.items():
        at = (positions[frame], *image.shape)
        stamp = f"{file.relative}|{file.stamp}|{at}"
        planes[frame] = Plane((Slice(file.path, at),), stamp, image.shape, "uint32")
    notes = []
    if bare := len(set(positions.values()) - outlines.keys()):
        notes.append(
            f"{file.relative} has no outlines, and so no cells, on {counted(bare, 'frame')}."
        )
    if n_others:
        notes.append(f"Left out of {file.relative}: {counted(n_others, 'ROI')} with no area.")
    return planes, notes


@contextmanager
def open_reader(path: str) -> Iterator[Read]:
    """`at` is the position in the stack, and the height and width to draw on."""
    outlines, _ = _read(path)

    def read(at: tuple[int, ...]) -> Image:
        labels = np.zeros(at[1:], np.uint32)
        cells = enumerate((_pixels(roi, at[1:]) for roi in outlines.get(at[0], ())), 1)
        # Where outlines overlap, the smaller lies on top.
        for label, pixels in sorted(cells, key=lambda cell: -len(cell[1])):
            labels.flat[pixels] = label
        return labels

    yield read


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(".roi") and not member.filename.startswith("__MACOSX")
    ]


def _read(path: str) -> tuple[dict[int, list[ImagejRoi]], int]:
    """The outlines at each position (0 if they have none), and the number of other ROIs."""
    try:
        with open_file(path) as stream, zipfile.ZipFile(stream) as archive:
            members = _members(archive)
            if sum(member.file_size for member in members) > MAX_ROI_BYTES:
                raise InputError(f"{path} holds more than {MAX_ROI_BYTES // 2**20:,} MB of ROIs.")
            rois = [ImagejRoi.frombytes(archive.read(member)) for member in members]
    except zipfile.BadZipFile as error:
        raise ValueError(error) from error
    areas = [roi for roi in rois if roi.roitype in _AREAS]
    has_time = any(roi.t_position > 1 for roi in areas) or all(r.z_position < 2 for r in areas)
    outlines = defaultdict(list)
    for roi in areas:
        named = int(name[1]) if (name := _NAME.fullmatch(roi.name)) else 0
        stated = (roi.t_position if has_time else roi.z_position) or roi.position or roi.z_position
        outlines[stated or named].append(roi)
    return outlines, len(rois) - len(areas)


def _pixels(roi: ImagejRoi, shape: tuple[int, ...]) -> Ints:
    """The flat indices of the pixels whose centres are inside. A second outline is a hole."""
    from skimage.draw import ellipse, polygon

    # ImageJ's coordinates are those of a pixel's top left corner.
    if roi.roitype == ROI_TYPE.OVAL:
        centre = (roi.top + roi.bottom - 1) / 2, (roi.left + roi.right - 1) / 2
        radii = (roi.bottom - roi.top) / 2, (roi.right - roi.left) / 2
        return np.asarray(np.ravel_multi_index(ellipse(*centre, *radii, shape=shape), shape))
    inside: Ints = np.empty(0, np.intp)
    for corners in roi.coordinates(multi=True):
        drawn = polygon(corners[:, 1] - 0.5, corners[:, 0] - 0.5 + _NUDGE_PX, shape)
        inside = np.setxor1d(inside, np.ravel_multi_index(drawn, shape))
    return inside
