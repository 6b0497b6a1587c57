"""The training sample: crops of live, whole cells, drawn evenly from the wells."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.keys import FieldKey
from morphoscale.latent.crops import Crops, CropScale, fitting_window_px
from morphoscale.pipeline.calibrate import Calibration
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.encode.cutting import field_crops, usable_rows
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder

_SAMPLE, _FIELD_PART = "latent_sample.npz", "crops.npz"
_LENGTHS_A_FIELD = 500


@dataclass(frozen=True)
class SamplePlan:
    quotas: dict[FieldKey, int]
    scale: CropScale
    digest: str

    @property
    def size(self) -> int:
        return sum(self.quotas.values())


def plan_sample(context: Context) -> SamplePlan:
    settings, seed, fields = context.settings.latent, context.settings.seed, context.fields
    surveys = list(context.engine.map("encode", _survey, fields, seed))
    counts = {field.key: count for field, (count, _) in zip(fields, surveys, strict=True)}
    lengths_px = np.concatenate([np.zeros(0), *(lengths for _, lengths in surveys)])
    light = Calibration.model_validate(context.manifest.calibration).features
    scale = CropScale(
        window_px=settings.window_px or fitting_window_px(lengths_px),
        pixel_size_um=context.manifest.pixel_size_um,
        light=light if settings.texture == "calibrated" else None,
    )
    quotas = {key: n for key, n in balanced_quotas(counts, settings.sample_size).items() if n}
    drawn = [(key, quota, context.cell_digests[key]) for key, quota in quotas.items()]
    return SamplePlan(quotas, scale, digest(drawn, scale, seed))


def _survey(field: FieldStore, seed: int) -> tuple[int, Floats]:
    """How many cells can be drawn, and the lengths of some."""
    rows = usable_rows(field)
    lengths_px = field.read_group("features", ["length_px"])["length_px"].to_numpy()
    return len(rows), lengths_px[draw(rows, _LENGTHS_A_FIELD, field.key, seed)]


def cut_sample(context: Context, plan: SamplePlan) -> None:
    folder = context.folder
    if folder.record(_SAMPLE).arrays_digest() != plan.digest:
        jobs = [(folder.field(key), quota) for key, quota in plan.quotas.items()]
        shared = plan.scale, context.settings.seed, plan.digest
        list(context.engine.map("encode", _cut_part, jobs, *shared))
        context.engine.call("encode", _join_parts, folder, list(plan.quotas), plan.digest)
    for key in context.cell_digests:
        folder.field(key).record(_FIELD_PART).remove()


def _cut_part(job: tuple[FieldStore, int], scale: CropScale, seed: int, wanted: str) -> None:
    field, quota = job
    if field.record(_FIELD_PART).arrays_digest() != wanted:
        rows = draw(usable_rows(field), quota, field.key, seed)
        tracks = field.read_group("links", ["track_id"])["track_id"].to_numpy()[rows]
        arrays = field_crops(field, rows, scale)._asdict() | {"tracks": tracks}
        field.record(_FIELD_PART).write_arrays(arrays, wanted)


def _join_parts(folder: RunFolder, keys: list[FieldKey], wanted: str) -> None:
    parts = [folder.field(key).record(_FIELD_PART).read_arrays() for key in keys]
    tracks = [part.pop("tracks") * len(parts) + index for index, part in enumerate(parts)]
    crops = Crops.joined([Crops(**part) for part in parts])
    folder.record(_SAMPLE).write_arrays(
        crops._asdict() | {"tracks": np.concatenate(tracks)}, wanted
    )


def read_sample(folder: RunFolder) -> tuple[Crops, Ints]:
    """The crops, and for each a number that it shares with the others of its track."""
    arrays = folder.record(_SAMPLE).read_arrays()
    return Crops(arrays["mask"], arrays["view"]), arrays["tracks"]
