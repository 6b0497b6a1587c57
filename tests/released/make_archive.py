"""Write the archive of run folders and models that holds a release to its format.

Run it with release 0.1.0 installed: `python make_archive.py format-1.tar.xz`. Commit the archive,
and never write it again.
"""

import os
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

import morphoscale as ms
from morphoscale.cli.app import app
from morphoscale.latent.crops import Ruler
from morphoscale.latent.model import CodeModel
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec

SMALL = {"embed.length": 3, "cluster.block_frames": 4}
UPSIDE = {"louvain.enabled": True, "markers.enabled": True, "latent.model": "codes.safetensors"}


def write_input(folder):
    write_screen(folder, ScreenSpec(wells=4, fields=1, frames=7, cells=6, size=(160, 160)))
    for mask in (folder / "masks").iterdir():
        stain = (10 + 20 * (tifffile.imread(mask) % 7)).astype(np.uint8)
        tifffile.imwrite(folder / "images" / mask.name.replace("phase", "GFP"), stain)
    (folder / "plate_map.csv").write_text(
        "well,condition\nA1,control\nA2,drug\nA3,control\nA4,drug\n"
    )
    # An archive keeps whole seconds exactly, and a run knows its files by size and time.
    for file in folder.rglob("*"):
        os.utime(file, (1_700_000_000, 1_700_000_000))


def write_code_model(file):
    """Untrained, and with one bit to a weight, so that it compresses."""
    model = CodeModel(Ruler(window_px=48), "small")
    for weights in model.parameters():
        weights.data = weights.sign() * weights.abs().mean()
    file.write_bytes(model.to_bytes())


def main(archive):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_input(Path("screen"))
        train = "train screen/images --masks screen/masks --steps 2 -o segmenter.safetensors"
        app(train.split(), standalone_mode=False)
        write_code_model(Path("codes.safetensors"))
        run = partial(ms.run, "screen/images", plate_map="screen/plate_map.csv", workers=1)
        run("from-masks", masks="screen/masks", settings=SMALL | UPSIDE, until="analyze")
        run("segmented", settings=SMALL)
        with tarfile.open(archive, "w:xz") as tar:
            for name in ("screen/images", "screen/masks", "screen/plate_map.csv"):
                tar.add(name)
            for name in ("from-masks", "segmented", "segmenter.safetensors", "codes.safetensors"):
                tar.add(name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
