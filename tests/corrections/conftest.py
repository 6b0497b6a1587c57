"""Six discs that drift to the right for six frames, in three fields of two wells."""

import shutil

import numpy as np
import pytest
import tifffile

import morphoscale as ms

FRAMES, SHAPE = 6, (96, 128)
FIELDS = [("A01", 1), ("A01", 2), ("A02", 1)]
STARTS = [(20, 20), (20, 60), (20, 77), (60, 20), (70, 60), (60, 100)]
"""Of labels 1 to 6. The second and third touch."""


def disc(y, x, radius=8):
    rows, columns = np.indices(SHAPE)
    return np.hypot(rows - y, columns - x) <= radius


def true_labels(frame):
    labels = np.zeros(SHAPE, np.uint16)
    for label, (y, x) in enumerate(STARTS, 1):
        labels[disc(y, x + frame)] = label
    return labels


class Movies:
    disc, true_labels = staticmethod(disc), staticmethod(true_labels)

    def __init__(self, folder, client):
        self.folder, self.client, self.out = folder, client, folder / "out"

    def write_images(self, seed):
        rng = np.random.default_rng(seed)
        for well, field in FIELDS:
            for frame in range(FRAMES):
                noise = rng.normal(size=SHAPE)
                image = 100 + np.where(true_labels(frame), 40 + 10 * noise, 2 * noise)
                self._write("images", well, field, frame, image.astype(np.uint8))

    def write_masks(self, labels_of=true_labels, fields=FIELDS):
        for well, field in fields:
            for frame in range(FRAMES):
                self._write("masks", well, field, frame, labels_of(frame).astype(np.uint16))

    def run(self, **options):
        usual = {"masks": self.folder / "masks", "until": "track", "client": self.client}
        usual |= {"plate_map": self.folder / "plate_map.csv", "progress": False}
        usual["settings"] = {"cluster.block_frames": 4}
        return ms.run(self.folder / "images", options.pop("out", self.out), **usual | options)

    def open(self):
        return ms.open(self.out)

    def written(self):
        """When each image, label and table file was last written."""
        files = (
            f for part in ("plates", "outlines", "tables") for f in (self.out / part).rglob("*")
        )
        return {str(f.relative_to(self.out)): f.stat().st_mtime_ns for f in files if f.is_file()}

    def rewritten_since(self, before):
        return {file for file, when in self.written().items() if before.get(file) != when}

    def _write(self, kind, well, field, frame, pixels):
        (self.folder / kind).mkdir(exist_ok=True)
        name = f"S_phase_{well[0]}{int(well[1:])}_{field}_00d{frame:02}h00m.tif"
        tifffile.imwrite(self.folder / kind / name, pixels)


@pytest.fixture(scope="session")
def uncorrected(client, tmp_path_factory):
    """Tracked from their masks. No test changes them."""
    movies = Movies(tmp_path_factory.mktemp("discs"), client)
    movies.write_images(seed=0)
    movies.write_masks()
    (movies.folder / "plate_map.csv").write_text("well,condition\nA01,control\nA02,drug\n")
    movies.run()
    return movies


@pytest.fixture
def movies(uncorrected, client, tmp_path):
    return Movies(shutil.copytree(uncorrected.folder, tmp_path / "discs"), client)
