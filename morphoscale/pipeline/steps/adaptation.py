"""Where the builtin segmenter is out of its depth, the run fits it to its own movies."""

import hashlib
from dataclasses import replace
from functools import partial

from morphoscale.calibration import adapt_to_sample, draw_triples
from morphoscale.pipeline.step import Outputs, Step, StepInput
from morphoscale.segment.choice import SegmenterFile
from morphoscale.sources.images.clips import ClipPlanes, Clips, read_clips
from morphoscale.store.models import SEGMENTER


def segmenter_of(given: StepInput) -> SegmenterFile:
    """The segmenter that the settings name, with the adapted weights if there are any."""
    file: SegmenterFile = given["segmenter"]
    sha256 = given["adaptation"]
    read = (given.folder.root / SEGMENTER).read_bytes
    return replace(file, sha256=sha256, read=read) if sha256 else file


def _run(given: StepInput) -> Outputs:
    inventory, seed = given["frames"], given.settings.seed
    movies = {key: movie.planes[inventory.channel] for key, movie in inventory.movies.items()}
    clips: list[ClipPlanes] = [(planes, []) for planes in draw_triples(movies, seed)]
    how = partial(read_clips, clips), given["calibration.segmenter_diameter_px"], seed
    weights, notes = given.call(adapt_to_sample, *how) if clips else (None, [])
    outputs = Outputs(notes=notes, memo=Clips(inventory, {}).sample(seed) if clips else None)
    if weights is None:
        return outputs
    (given.folder.root / SEGMENTER).write_bytes(weights)
    sha256 = hashlib.sha256(weights).hexdigest()
    return replace(outputs, value=sha256, files=[SEGMENTER], facts={"weights": {"adapted": sha256}})


def _still_holds(given: StepInput) -> bool:
    sample = given.previous and given.previous.memo
    return bool(sample and Clips(given["frames"], {}).resemble(sample))


ADAPTATION = Step(
    "adaptation",
    "calibrate",
    _run,
    settings=("seed", "segment.adapt"),
    after=("channel", "frames", "segmenter", "calibration.segmenter_diameter_px"),
    when=lambda given: (
        given.settings.segment.adapt and given.has("segmenter") and given["segmenter"].is_builtin
    ),
    files=(SEGMENTER,),
    still_holds=_still_holds,
)
