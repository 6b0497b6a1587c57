import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import tifffile

import morphoscale as ms
from morphoscale.latent.names import code_names
from morphoscale.store.location import Location
from morphoscale.store.models import read_space

CODES = list(code_names("small"))
TINY = {"latent.enabled": True, "latent.steps": 2, "latent.sample_size": 40}


def encoding_work(written):
    return [name for name in written if name.startswith(("model", "tables/codes"))]


def test_codes_join_the_cell_table_and_leave_it_when_switched_off(experiment):
    run = experiment.run(TINY | {"embed.length": 30}, until="report")
    cells = run.cells().compute()
    assert np.isfinite(cells[CODES]).all(axis=None)
    assert not cells[CODES].duplicated().any()
    assert run.table("latent_training")["network"].tolist() == ["mask"] * 2 + ["texture"] * 2
    assert "mask.gain" in safetensors.numpy.load_file(experiment.out / "model/latent.safetensors")
    assert not [*experiment.out.rglob("*checkpoint*"), *experiment.out.rglob("*crops.npz")]
    unrelated = TINY | {"latent.omega": 0.2, "track.drift": "none"}
    assert encoding_work(experiment.rewritten_by(unrelated, until="encode")) == []
    assert CODES[0] not in experiment.run(until="encode").cells().columns


def test_an_added_well_and_another_plate_reuse_the_model(experiment, tmp_path):
    later = {file: file.read_bytes() for file in experiment.files("*_A2_*")}
    for file in later:
        file.unlink()
    first = experiment.run(TINY, until="encode").cells()[CODES].compute()
    for file, content in later.items():
        file.write_bytes(content)
    written = experiment.rewritten_by(TINY, until="encode")
    assert sorted(encoding_work(written)) == [
        f"tables/codes/plate-1/A02_1-00{k}.parquet" for k in (0, 1)
    ]
    both = ms.open(experiment.out).cells()[CODES].compute()
    np.testing.assert_array_equal(both[: len(first)], first)

    model = str(experiment.out / "model/latent.safetensors")
    settings = {"latent.model": model, "cluster.block_frames": 3}
    other = experiment.run(settings, out=tmp_path / "other", until="encode")
    np.testing.assert_array_equal(other.cells()[CODES].compute(), both)
    assert "latent_training" not in other.tables


def test_a_run_that_failed_after_training_resumes_from_the_checkpoints(experiment):
    obstacle = experiment.out / "model/latent.safetensors"
    experiment.run()
    (obstacle / "in the way").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        experiment.run(TINY, until="encode")
    (obstacle / "in the way").rmdir()
    obstacle.rmdir()
    checkpoint = Location.of(experiment.out / "records/scratch/mask_checkpoint.npz")
    state = checkpoint.read_arrays()
    state["rounds"][0, 1] = 1234.5
    checkpoint.write_arrays(state)
    run = experiment.run(TINY, until="encode")
    assert run.table("latent_training")["training_loss"][0] == 1234.5


def test_one_setting_feeds_codes_to_the_snippets_and_a_reference_brings_its_vaes(
    experiment, tmp_path
):
    settings = TINY | {"latent.enabled": False, "embed.features": "codes", "embed.length": 3}
    run = experiment.run(settings, until="embed")
    assert list(read_space(Location.of(run.path)).scaling.features) == CODES
    reference = {"embed.reference": run.path}
    placed = experiment.run(reference, out=tmp_path / "other", until="embed")
    assert len(run.snippets()) > 50
    pd.testing.assert_series_equal(
        placed.snippets()["umap_1"].compute(), run.snippets()["umap_1"].compute()
    )


def test_known_types_choose_omega_in_fields_of_one_frame(small_screen, client, tmp_path):
    files = zip(
        *(sorted((small_screen / part).iterdir()) for part in ("images", "masks")), strict=True
    )
    for index, (image, mask) in enumerate(list(files)[4:10]):
        # The second well's cells are dark where the first's are bright.
        pixels = tifffile.imread(image)
        planes = {"images": pixels if index < 3 else 236 - pixels, "masks": tifffile.imread(mask)}
        for part, plane in planes.items():
            (tmp_path / part).mkdir(exist_ok=True)
            name = f"SIM_phase_A{index // 3 + 1}_{index % 3 + 1}_00d00h00m.tif"
            tifffile.imwrite(tmp_path / part / name, plane)
    options = {"masks": tmp_path / "masks", "until": "encode", "client": client, "progress": False}
    settings = TINY | {"latent.types": "well"}
    run = ms.run(tmp_path / "images", tmp_path / "out", settings=settings, **options)
    table = run.table("homogeneity").set_index("omega")
    (best,) = table.index[table["best"]]
    assert run.manifest.choices["latent.omega"] == str(best)
    assert table["held_out"][best] > table["held_out"][1.0] + 0.15


def test_too_few_fields_or_cells_get_a_note(experiment):
    run = experiment.run(TINY | {"latent.types": "well"}, until="encode")
    assert "each in at least 3 fields" in run.manifest.notes["homogeneity"][0]
    assert run.manifest.choices["latent.omega"] == "0.5"
    for file in experiment.masks.iterdir():
        tifffile.imwrite(file, 0 * tifffile.imread(file))
    run = experiment.run(TINY, until="encode")
    assert "too few to learn codes from" in run.manifest.notes["encode"][0]
    assert CODES[0] not in run.cells().columns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"latent.model": "nowhere.safetensors"},
            "latent.model: nowhere.safetensors is not a file",
        ),
        ({"latent.dead_model": __file__}, "is damaged, or is another kind of file"),
        ({"latent.types": "kind"}, 'the plate map has no column "kind"'),
        ({"embed.features": "mask_code_32"}, 'there is no feature "mask_code_32"'),
    ],
)
def test_bad_settings_are_refused_before_any_work(experiment, settings, message):
    with pytest.raises(ms.InputError, match=message):
        experiment.run(settings)
    assert not experiment.out.exists()


def test_the_driver_needs_no_torch():
    code = "import sys, morphoscale.pipeline.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
