"""Whichever setting changes, a resumed run equals a fresh one.

Each story starts from a finished run and changes one setting after another, keeping the changes.
It stops after the stage that its settings are for.
"""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tifffile

import morphoscale as ms
from morphoscale.config import Settings, flatten
from morphoscale.latent.crops import CropScale
from morphoscale.latent.dead import DeadClassifier
from morphoscale.latent.model import CodeModel
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

SMALL = {"embed.length": 2, "embed.components": 2, "embed.microstates": 4, "states.count": 2}
TABLE = {"input": "tracks.csv", "plate_map": "map.csv", "settings": SMALL}
MASKS = {"masks": "screen/masks", "plate_map": "map.csv"}
LATENT = {"latent.steps": 1, "latent.sample_size": 24, "louvain.sample_size": 40}
CLUSTERS = {"latent.model": "codes.safetensors", "louvain.enabled": True, "louvain.n_neighbors": 2}

STORIES = {
    "table": (
        {**TABLE, "until": "track"},
        {
            "table.columns": {"x": "other_x"},
            "table.annotations": ["other"],
            "table.max_step": 3,
            "table.remove_drift": False,
            "input.decimal": ".",
            "track.tracker": "upside",
        },
    ),
    "map": (
        {**TABLE, "until": "embed"},
        {
            "table.features": ["size"],
            "embed.features": ["size", "sqrt_step"],
            "embed.standardise": False,
            "embed.components": 1,
            "embed.n_neighbors": 5,
            "embed.umap_seed": 1,
            "embed.microstates": 6,
            "embed.backend": "cpu",
        },
    ),
    "wells": (
        TABLE,
        {
            "input.condition_columns": ["condition", "batch"],
            "input.interval_min": 10,
            "input.pixel_size_um": 2,
            "screen.control": "control, a",
            "screen.positive_control": "drug, a",
            "screen.exclude": ["A03"],
            "embed.length": 3,
            "states.count": 4,
            "states.method": "peaks",
            "states.merge": [[1, 2]],
            "states.names": {"1": "round"},
        },
    ),
    "design": (
        {**TABLE, "settings": SMALL | {"input.interval_min": 60}},
        {
            "screen.contrasts": {"back": ["control", "drug"]},
            "screen.controls": {"drug": "control"},
            "screen.strata": ["batch"],
            "screen.replicate": "batch",
            "screen.position": False,
            "screen.dosing_time_h": 3,
            "screen.window_h": [0, 6],
        },
    ),
    "reference": (
        TABLE,
        {"embed.reference": "reference", "seed": 1},
    ),
    "sweep": (
        {"input": "tracks.csv", "settings": SMALL | {"sweep": {"lengths": 2, "dimensions": 1}}},
        {"sweep.enabled": True, "sweep.lengths": 3, "sweep.dimensions": 2},
    ),
    "masks": (
        {"input": "screen/images", **MASKS, "until": "encode"},
        {
            "features.zernike_disc": "fixed",
            "markers.channels": ["red"],
            "markers.ring_px": 3,
            "input.channel": "green",
            "seed": 1,
        },
    ),
    "markers": (
        {"input": "screen/images", **MASKS, "settings": SMALL},
        {"markers.enabled": True, "markers.as_features": True},
    ),
    "tracks": (
        {"input": "screen/images", **MASKS, "until": "track"},
        {
            "features.engine": "mahotas",
            "track.drift": "none",
            "track.deaths": False,
            "track.max_gap_frames": 0,
            "track.tracker": "copperman",
            "track.max_step_px": 1,
            "track.cluster_area_px": 10,
            "preset": "upside",
        },
    ),
    "pairs": (
        {
            "input": "screen/images",
            **MASKS,
            "until": "track",
            "settings": {"track.tracker": "upside"},
        },
        {"track.pair_isolation_px": 1, "track.pair_rival_px": 1, "track.pair_step_px": 2},
    ),
    "segmenter": (
        {"input": "screen/images", "until": "measure"},
        {
            "segment.adapt": False,
            "segment.model": "copy.safetensors",
            "segment.cell_diameter_px": 40,
            "segment.arithmetic": "float32",
            "track.mend": False,
            "segment.foreground.probabilities": "ilastik",
            "segment.foreground.cell_class": 2,
        },
    ),
    "scribbles": (
        {"input": "screen/images", "until": "measure"},
        {"segment.foreground.scribbles": "scribbles"},
    ),
    "stack": (
        {"input": "stack.tif", "segmenter": partial(np.less, 150), "until": "measure"},
        {"input.z": "max", "input.colour": "blue", "input.scene": 1, "input.check_content": False},
    ),
    "names": (
        {"input": "screen/images", "segmenter": partial(np.less, 150), "until": "measure"},
        {"input.pattern": r"phase_(?P<well>A[12])_1_00d(?P<frame>\d\d)h00m"},
    ),
    "codes": (
        {"input": "screen/images", **MASKS, "until": "encode", "settings": LATENT},
        {
            "latent.enabled": True,
            "latent.steps": 2,
            "latent.sample_size": 30,
            "latent.window_px": 30,
            "latent.texture": "per_crop",
        },
    ),
    "clusters": (
        {"input": "screen/images", **MASKS, "until": "encode", "settings": LATENT},
        {
            "latent.model": "codes.safetensors",
            "louvain.enabled": True,
            "latent.omega": 0.1,
            "louvain.n_neighbors": 2,
            "louvain.resolution": 2,
            "louvain.sample_size": 50,
            "latent.dead_model": "dead.safetensors",
        },
    ),
    "cluster tables": (
        {"input": "screen/images", **MASKS, "settings": SMALL | LATENT | CLUSTERS},
        {
            "latent.types": "well",
            "louvain.merge": [[1, 2]],
            "markers.gates": {"lit": {"above": {"red": 5}}},
        },
    ),
}

ELSEWHERE = {
    # These only choose which planes or labels are read, which reach the steps as their stamps.
    *("input.stills", "input.axes", "input.acquisition", "input.cell_values"),
    # These need Cellpose's weights, or a GPU. Both kinds are in the digest of their models.
    *("segment.cellpose.weights", "segment.cellpose.rounds", "latent.size"),
    # Only the report reads this, and it depends on every setting.
    "louvain.decode_sd",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("settings")
    write_screen(
        folder / "screen", ScreenSpec(wells=2, fields=1, frames=5, cells=9, size=(160, 192))
    )
    for name in ("ilastik", "scribbles"):
        (folder / name).mkdir()
    for file in sorted((folder / "screen/masks").iterdir()):
        labels, image = tifffile.imread(file), tifffile.imread(folder / "screen/images" / file.name)
        for channel, plane in (("red", labels.astype(np.uint8) + 1), ("green", image // 2)):
            tifffile.imwrite(folder / "screen/images" / file.name.replace("phase", channel), plane)
        cell = np.dstack([labels > 0, labels == 0]).astype(np.float32)
        options = {"photometric": "minisblack", "planarconfig": "contig"}
        tifffile.imwrite(folder / f"ilastik/{file.stem}_Probabilities.tif", cell, **options)
    marks = np.where(labels, 1, 2) * (np.arange(192) % 16 == 0)
    tifffile.imwrite(folder / "scribbles" / file.name, marks.astype(np.uint8))
    stack = np.stack([[np.dstack([image // k] * 3) for k in (2, 1)]] * 3)
    tifffile.imwrite(folder / "stack.tif", stack, ome=True, metadata={"axes": "TZYXS"})
    shutil.copy(BUILTIN_WEIGHTS, folder / "copy.safetensors")
    scale = CropScale(window_px=48)
    (folder / "codes.safetensors").write_bytes(CodeModel(scale, "small").to_bytes())
    (folder / "dead.safetensors").write_bytes(DeadClassifier(scale).to_bytes())

    rng = np.random.default_rng(0)
    well, track, frame = np.indices((3, 8, 8)).reshape(3, -1)
    y, x, other_x = rng.normal(size=(3, 24, 8)).cumsum(axis=2).reshape(3, -1)
    columns = {"well": [f"A0{n + 1}" for n in well], "track": track, "frame": frame, "y": y, "x": x}
    columns |= {"other_x": other_x, "other": track % 2, "size": track + rng.normal(size=len(y))}
    pd.DataFrame(columns).to_csv(folder / "tracks.csv", index=False)
    (folder / "map.csv").write_text("well,condition,batch\nA1,control,a\nA2,drug,a\nA3,control,a\n")
    options = {"settings": SMALL, "until": "analyze", "client": client, "progress": False}
    ms.run(folder / "tracks.csv", folder / "reference", **options)
    return folder


def results(run):
    found = {name: run.table(name) for name in run.tables}
    found["cells"] = pd.concat(map(run.field_cells, run.fields))
    if "embed" in run.manifest.completed:
        found["snippets"] = pd.concat(map(run.field_snippets, filter(run.has_snippets, run.fields)))
    about = run.manifest.model_dump(include={"notes", "calibration", "weights", "completed"})
    return found, about


SLOW = {"wells", "design", "reference", "sweep", "markers", "tracks"}
SLOW |= {"codes", "clusters", "cluster tables"}


@pytest.mark.parametrize(
    "story", [pytest.param(s, marks=[pytest.mark.slow] if s in SLOW else []) for s in STORIES]
)
def test_a_resumed_run_equals_a_fresh_one(folder, client, story, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    start, changes = STORIES[story]
    options = {"until": "analyze", "client": client, "progress": False, "overwrite": True} | start
    settings = options.pop("settings", {}) | ({"input.z": 1} if story == "stack" else {})
    ms.run(out=tmp_path / "resumed", settings=settings, **options)
    for name, value in changes.items():
        settings = settings | {name: value}
        (resumed, about), (fresh, expected) = (
            results(ms.run(out=tmp_path / out, settings=settings, **options))
            for out in ("resumed", name)
        )
        assert (list(resumed), about) == (list(fresh), expected), name
        assert [table for table in fresh if not resumed[table].equals(fresh[table])] == [], name


def test_every_setting_that_can_change_a_result_is_in_a_story():
    names = {name for name in flatten(Settings().model_dump()) if not name.startswith("cluster.")}
    assert names == {name for _, changes in STORIES.values() for name in changes} | ELSEWHERE
