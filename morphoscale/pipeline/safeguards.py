"""What keeps a slip of the hand from discarding finished work, or from mixing two kinds of it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from morphoscale.config import Settings
from morphoscale.engine.engine import Engine
from morphoscale.errors import DamagedFileError, InputError
from morphoscale.pipeline.inputs import DEVICE, RunInputs
from morphoscale.pipeline.steps import STEPS
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest
from morphoscale.wording import counted

_IMAGE_SETTINGS = sorted(
    {name for step in STEPS if step.stage in ("calibrate", "segment") for name in step.settings}
    - {"track.mend"}  # The outlines are kept, so it costs little.
)


def refuse_loss(before: Manifest, inputs: RunInputs) -> None:
    """Refuse a command that differs from the last in a way that would discard what that made.

    The same command always goes on, whatever has become of its files.
    """
    request, folder = inputs.request, inputs.request.folder
    if not before.input or request.overwrite:
        return
    differences, lost = [], ""
    # A table of tracks costs little to go through again.
    if before.channel is not None:
        of_input = list(_input_differences(before, inputs))
        of_labels = list(_label_differences(before, inputs)) if inputs.images else []
        segmented = (_frames_in(folder, before, masks) for masks in ("outlines", "labels"))
        if (of_input or of_labels) and (n_frames := max(segmented)):
            differences = of_input + of_labels
            lost = f"the image work on {counted(n_frames, 'frame')}, and all that follows from it"
        elif of_input and (n_frames := _frames_in(folder, before, "images")):
            differences, lost = of_input, f"the run's copy of {counted(n_frames, 'frame')}"
    if before.plate_map and not request.plate_map:
        differences.append(f"it has no plate map, and the run had {before.plate_map}")
        lost = lost or "the wells' conditions, and the hits with them"
    if differences:
        raise InputError(
            "\n".join(
                [
                    f"This command differs from the one that made {folder.root}:",
                    *(f"  {difference}" for difference in differences),
                    f"It would discard {lost}. Nothing was changed.",
                    "To go on with that run, use `morphoscale resume`. To keep it and start "
                    "another, choose another folder. To go ahead here, add --overwrite "
                    "(in Python, overwrite=True).",
                ]
            )
        )


def keep_device(manifest: Manifest, settings: Settings, engine: Engine) -> None:
    """A CPU's labels differ slightly from a GPU's, so a run only changes over when told to."""
    device = engine.device if engine.has_gpu and engine.device else "cpu"
    before = manifest.choices.setdefault(DEVICE, device)
    if device in before.split(", "):
        return
    change = f"This run's networks have run on {before}, and here they would run on {device}."
    if settings.cluster.device == "auto":
        wanted = "cpu" if device == "cpu" else "gpu"
        raise InputError(f"{change} To mix the two, add --set cluster.device={wanted}.")
    engine.progress.say(f"{change} run.json records both.")
    manifest.choices[DEVICE] = f"{before}, {device}"


def _frames_in(folder: RunFolder, manifest: Manifest, array: str) -> int:
    total = 0
    for field in map(folder.field, manifest.fields):
        with suppress(DamagedFileError):
            if frames := field.arrays.get(array):
                total += sum(len(frames.finished(block)) for block in field.layout.blocks)
    return total


def _input_differences(before: Manifest, inputs: RunInputs) -> Iterator[str]:
    request, images = inputs.request, inputs.images
    if images is None:
        yield f"its input is {request.input}, and the run's was {before.input}"
    elif images.inventory.channel != before.channel:
        yield f'its channel is "{images.inventory.channel}", and the run\'s was "{before.channel}"'
    elif bool(before.masks) == bool(request.masks) and not images.clips.resemble(before.sample):
        if request.input != before.input:
            yield f"its input is {request.input}, and the run's was {before.input}"
        if request.masks != before.masks:
            yield f"its masks are {request.masks}, and the run's were {before.masks}"
        names = [f"input.{name}" for name in type(request.settings.input).model_fields]
        yield from _setting_differences(before, request.settings, names)


def _label_differences(before: Manifest, inputs: RunInputs) -> Iterator[str]:
    request, settings = inputs.request, inputs.request.settings
    if before.masks and not request.masks:
        yield f"it has no --masks, and the run had {before.masks}"
    elif request.masks and not before.masks:
        yield f"it has --masks {request.masks}, and the run had none"
    elif before.weights and inputs.images and (segmenter := inputs.images.segmenter):
        name, sha256 = next(iter(before.weights.items()))
        # A function may be edited, and a release may bring new weights.
        updated = name == segmenter.name == "builtin" or (
            "segmenter" in before.functions and segmenter.function
        )
        if sha256 != segmenter.sha256 and not updated:
            was = "other weights" if name == segmenter.name else name
            yield f"its segmenter is {segmenter.name}, and the run had {was}"
        if segmenter.cellpose:
            yield from _setting_differences(before, settings, ["segment.cellpose.rounds"])
    yield from _setting_differences(before, settings, _IMAGE_SETTINGS)
    foreground = Settings.model_validate(before.settings).segment.foreground
    for name in ("scribbles", "probabilities"):
        if bool(getattr(foreground, name)) != bool(getattr(settings.segment.foreground, name)):
            yield from _setting_differences(before, settings, [f"segment.foreground.{name}"])
    theirs = inputs.reference and inputs.reference.calibration
    if before.calibration and (theirs or {}).get("features") != before.calibration["features"]:
        yield from _setting_differences(before, settings, ["embed.reference"])


def _setting_differences(before: Manifest, settings: Settings, names: list[str]) -> Iterator[str]:
    earlier = Settings.model_validate(before.settings)
    for name in names:
        old, new = (reduce(getattr, name.split("."), each) for each in (earlier, settings))
        if old != new:
            yield f"{name} is {_shown(new)}, and was {_shown(old)}"


def _shown(value: object) -> str:
    return "not set" if value is None else str(value)
