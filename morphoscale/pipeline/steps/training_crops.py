"""The VAEs' training sample: crops of live, whole cells, drawn evenly from the wells."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import USABILITY, usable
from morphoscale.arrays import Floats, Ints
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.keys import FieldKey
from morphoscale.latent.crops import Crops, CropScale, fitting_window_px
from morphoscale.pipeline.step import StepInput
from morphoscale.store.checkpoint import Checkpoint
from morphoscale.store.crops import field_crops, usable_rows
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore

_LENGTHS_A_FIELD = 500


@dataclass(frozen=True)
class SamplePlan:
    quotas: dict[FieldKey, int]
    scale: CropScale

    @property
    def size(self) -> int:
        return sum(self.quotas.values())


def plan_sample(given: StepInput) -> SamplePlan:
    settings, cells = given.settings.latent, given.cells()
    fields = list(cells.map(partial(_lengths, given.settings.seed), [*USABILITY, "length_px"]))
    counts = {key: count for key, (count, _) in zip(cells.keys, fields, strict=True)}
    lengths_px = np.concatenate([np.zeros(0), *(lengths for _, lengths in fields)])
    scale = CropScale(
        window_px=settings.window_px or fitting_window_px(lengths_px),
        pixel_size_um=given["pixel_size_um"],
        light=given["calibration.features"] if settings.texture == "calibrated" else None,
    )
    quotas = balanced_quotas(counts, settings.sample_size)
    return SamplePlan({key: quota for key, quota in quotas.items() if quota}, scale)


def cut_sample(given: StepInput, plan: SamplePlan) -> Checkpoint:
    """Through the run folder, since the crops would burden the scheduler."""
    seed, scratch = given.settings.seed, given.folder.scratch
    cells = [given.products[name].fields.get(key) for name in given.products for key in plan.quotas]
    wanted = digest(cells, list(plan.quotas.values()), plan.scale, seed)
    jobs = [(given.field(key), quota) for key, quota in plan.quotas.items()]
    parts = [Checkpoint(scratch(f"{field.stem}.crops.npz"), wanted) for field, _ in jobs]
    list(given.map(_cut_part, zip(jobs, parts, strict=True), plan.scale, seed))
    sample = Checkpoint(scratch("crops.npz"), wanted)
    given.call(_join_parts, parts, sample)
    return sample


def read_sample(sample: Checkpoint) -> tuple[Crops, Ints]:
    """The crops, and for each a number that it shares with the others of its track."""
    arrays = sample.file.read_arrays()
    return Crops(arrays["mask"], arrays["view"]), arrays["tracks"]


def _lengths(seed: int, key: FieldKey, table: pd.DataFrame) -> tuple[int, Floats]:
    """How many cells can be drawn, and the lengths of some."""
    rows = np.flatnonzero(usable(table))
    return len(rows), table["length_px"].to_numpy()[draw(rows, _LENGTHS_A_FIELD, key, seed)]


def _cut_part(job: tuple[tuple[FieldStore, int], Checkpoint], scale: CropScale, seed: int) -> None:
    (field, quota), part = job
    if part.read() is None:
        rows = draw(usable_rows(field), quota, field.key, seed)
        tracks = field.read_group("links", ["track_id"])["track_id"].to_numpy()[rows]
        part.write(field_crops(field, rows, scale)._asdict() | {"tracks": tracks})


def _join_parts(checkpoints: list[Checkpoint], sample: Checkpoint) -> None:
    parts = [read_sample(part) for part in checkpoints]
    tracks = [of_part * len(parts) + index for index, (_, of_part) in enumerate(parts)]
    crops = Crops.joined([crops for crops, _ in parts])
    sample.write(crops._asdict() | {"tracks": np.concatenate(tracks)})
