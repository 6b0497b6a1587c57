"""From the path that --masks gives to a label image for every label-free image."""

from collections.abc import Sequence
from typing import TypeAlias

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.paths import absolute
from morphoscale.sources.files import File, list_files
from morphoscale.sources.images.account import listed
from morphoscale.sources.images.assembly import place
from morphoscale.sources.images.channels import label_free_channel, names_derived, names_mask
from morphoscale.sources.images.formats import is_image
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.label_images import looks_like_mask
from morphoscale.sources.images.mask_values import find_meaning, sample_masks
from morphoscale.sources.images.namesakes import namesakes
from morphoscale.sources.images.pairing import counterparts, own_settings, pair
from morphoscale.sources.images.rois import is_roi_set, roi_planes
from morphoscale.sources.settings import InputSettings
from morphoscale.wording import counted, some

Masks: TypeAlias = dict[FieldKey, dict[int, Plane]]


def read_masks(path: str, inventory: Inventory, settings: InputSettings) -> tuple[Masks, list[str]]:
    """The masks by field and frame, and an account of how they were read."""
    root = absolute(path)
    files = list_files(root)
    images = {
        part.path
        for movie in inventory.movies.values()
        for planes in movie.planes.values()
        for plane in planes.values()
        for part in plane.slices
    }
    others = [file for file in files if file.path not in images]
    candidates = _likeliest(list(filter(is_image, others)))
    is_named = bool(candidates) and names_mask(candidates[0].relative)
    if not is_named and (roi_sets := list(filter(is_roi_set, others))):
        masks, notes = _outlines(root, roi_sets, inventory)
    else:
        if not candidates:
            _refuse_pickles(root, others, len(others) < len(files))
        masks, notes = _label_images(root, candidates or files, others, inventory, settings)
    used = {plane.slices[0].path for planes in masks.values() for plane in planes.values()}
    summary = f"The cells are those of {counted(sum(map(len, masks.values())), 'mask')} in {root}."
    # Where the masks share the images' folder, its other files have been listed with the images.
    shared = len(others) < len(files)
    spare = [f for f in (candidates if shared else files) if f.path not in used and not f.is_zarr]
    return masks, [summary, *notes, *[f"Not used as masks: {listed(spare, 'file')}."] * bool(spare)]


def _likeliest(files: Sequence[File]) -> Sequence[File]:
    """The files named as masks, or in a folder so named, or else those that are nothing else."""
    named = [file for file in files if names_mask(file.name)]
    plain = [file for file in files if not names_derived(file.name)]
    return named or [file for file in plain if names_mask(file.folder)] or plain or files


def _refuse_pickles(root: str, files: Sequence[File], holds_images: bool) -> None:
    if pickles := [file.relative for file in files if file.name.endswith("_seg.npy")]:
        found = "The masks would be the images themselves" if holds_images else "There are no masks"
        raise InputError(
            f"{found}: {root} has only Cellpose's {some(pickles, 3)}, which are pickles. They can "
            "run code, so they are not opened. Save them as label images: in Cellpose, File > Save "
            "masks as PNG/tif, or --save_tif on its command line."
        )


def _outlines(root: str, files: Sequence[File], inventory: Inventory) -> tuple[Masks, list[str]]:
    """A ROI set for each image or stack that it is named like, or one for the only movie."""
    parts: dict[tuple[FieldKey, str], dict[int, Plane]] = {}
    is_single = len(files) == len(inventory.movies) == 1
    for key, movie in inventory.movies.items():
        for frame, plane in movie.planes[inventory.channel].items():
            parts.setdefault((key, "" if is_single else plane.slices[0].path), {})[frame] = plane
    own = {"": files[0]} if is_single else namesakes([path for _, path in parts], files)
    if not own:
        raise InputError(
            f"{root} has {listed(files, 'ROI set')}. Give one for each image file or stack, and "
            "name it like that file, as in pos1_RoiSet.zip for pos1.tif."
        )
    masks: Masks = {key: {} for key in inventory.movies}
    notes = []
    for (key, path), images in parts.items():
        planes, remarks = roi_planes(own[path], images)
        masks[key] |= planes
        notes += remarks
    return masks, notes[:4] + [f"The like holds for {len(notes) - 4:,} more."] * (len(notes) > 4)


def _label_images(
    root: str,
    files: Sequence[File],
    others: Sequence[File],
    inventory: Inventory,
    settings: InputSettings,
) -> tuple[Masks, list[str]]:
    own = own_settings(settings)
    indexes = [file for file in others if not is_image(file)]
    stored = place(counterparts(root, sorted({*files, *indexes}), inventory, own))
    channel = _mask_channel(root, sorted({image.channel for image in stored}), inventory.channel)
    masks = pair(root, [i for i in stored if i.channel == channel], inventory, own, "mask")
    sample = sample_masks(list(masks.values()))
    key, planes = next(iter(masks.items()))
    image = next(iter(inventory.movies[key].planes[inventory.channel].values()))
    notes = []
    if next(iter(planes.values())).slices[0] == image.slices[0]:
        if settings.check_content and not any(map(looks_like_mask, sample.values())):
            raise InputError(
                f"The masks would be the images themselves: {root} has no other file for "
                f"{image.name}. Give --masks the label images, or leave it out to segment these."
            )
        notes.append("The masks are also the images, so only shape and motion mean anything.")
    meaning = find_meaning(sample, settings)
    masks = {key: {f: meaning.of(p) for f, p in planes.items()} for key, planes in masks.items()}
    return masks, notes + [meaning.note] * bool(meaning.note)


def _mask_channel(root: str, channels: Sequence[str], label_free: str) -> str:
    called_masks = list(filter(names_mask, channels)) or channels
    if label_free in called_masks:
        return label_free
    if channel := label_free_channel(called_masks, None, root):
        return channel
    raise InputError(f"{root} holds several sets of masks ({some(channels)}). Give only one.")
