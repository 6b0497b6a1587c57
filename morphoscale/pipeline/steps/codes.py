"""Every cell's mask code and texture code, and Omega, the weight of one against the other."""

from collections.abc import Iterator
from functools import partial

from morphoscale.analysis.clusters.homogeneity import homogeneity_results
from morphoscale.design.plate_design import well_keys
from morphoscale.engine.task import device
from morphoscale.latent.names import code_names
from morphoscale.pipeline.step import CELLS, Outputs, Step, StepInput
from morphoscale.results import Results
from morphoscale.store.crops import describe_cells
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_rows import FrameColumns, Measure
from morphoscale.store.models import read_code_model

_EVEN = 0.5


def _task(given: StepInput, field: FieldStore, _block: list[int]) -> Measure:
    return partial(_encode, field, given.digest_of("code_model"), given["pixel_size_um"])


def _encode(
    field: FieldStore, digest: str, pixel_size_um: float | None, frames: list[int]
) -> Iterator[FrameColumns]:
    model = read_code_model(field.root, digest, device())
    scale, names = model.scale.at(pixel_size_um), code_names(model.size)
    for frame, label, codes in describe_cells(field, frames, scale, model.encode):
        yield FrameColumns(frame, {"label": label, **dict(zip(names, codes.T, strict=True))})


def _choose_omega(given: StepInput) -> Outputs:
    """The user's, or else the best for the known cell types."""
    settings, results, omega = given.settings.latent, Results(), _EVEN
    if settings.types:
        wells = given["design.wells"]
        names = wells[settings.types].astype("string").fillna("")
        types, codes = dict(zip(well_keys(wells), names, strict=True)), given["encoding.size"]
        results = homogeneity_results(given.cells(), types, code_names(codes), given.settings.seed)
        omega = next(iter(results.table("homogeneity").query("best")["omega"]), _EVEN)
    omega = omega if settings.omega is None else settings.omega
    return Outputs(
        **vars(results), value={"omega": omega}, facts={"choices": {"latent.omega": str(omega)}}
    )


CODES = Step(
    "codes",
    "encode",
    _task,
    after=("features", "code_model", "pixel_size_um"),
    per="frame",
    when=lambda given: given["code_model"],
    on="gpu",
)
OMEGA = Step(
    "homogeneity",
    "encode",
    _choose_omega,
    settings=("seed", "latent.types", "latent.omega"),
    after=(*CELLS, "design.wells", "encoding.size"),
    when=lambda given: given.has("codes"),
)
