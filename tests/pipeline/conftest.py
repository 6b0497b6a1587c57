import shutil

import pytest

import morphoscale as ms

SHORT = {"embed.length": 3}


class Experiment:
    """A private copy of the small screen, and runs of it from its masks."""

    def __init__(self, folder, client):
        self.folder, self.client = folder, client
        self.images, self.masks, self.out = folder / "images", folder / "masks", folder / "out"

    def run(self, settings=None, *, out=None, **options):
        options = {"masks": self.masks, "until": "track", "client": self.client} | options
        settings = {"cluster.block_frames": 4} | (settings or {})
        return ms.run(self.images, out or self.out, settings=settings, progress=False, **options)

    @property
    def options(self):
        return {"plate_map": self.folder / "plate_map.csv"}

    def again(self, settings=None, **options):
        """The command of `finished`, with these changes."""
        return self.run(SHORT | (settings or {}), **self.options | {"until": "report"} | options)

    def files(self, pattern):
        """The images and masks whose names match."""
        return sorted([*self.images.glob(pattern), *self.masks.glob(pattern)])

    def rewritten_by(self, *settings, **options):
        """Run again, and return the files under OUT that this wrote."""
        before = self._written()
        self.run(*settings, **options)
        changed = {file for file, when in self._written().items() if before.get(file) != when}
        return changed - {"run.json", "records/run.json", "records/progress.json"}

    def _written(self):
        files = (file for file in self.out.rglob("*") if file.is_file())
        files = (file for file in files if ".locks" not in file.parts)
        return {str(file.relative_to(self.out)): file.stat().st_mtime_ns for file in files}


@pytest.fixture
def experiment(small_screen, client, tmp_path):
    return Experiment(shutil.copytree(small_screen, tmp_path / "screen"), client)


@pytest.fixture(scope="session")
def finished(small_screen, client, tmp_path_factory):
    """A run to its report, which no test changes."""
    folder = shutil.copytree(small_screen, tmp_path_factory.mktemp("finished") / "screen")
    (experiment := Experiment(folder, client)).again()
    return experiment


@pytest.fixture
def done(finished, client, tmp_path):
    """The same, with a private copy of the run folder."""
    experiment = Experiment(finished.folder, client)
    experiment.out = shutil.copytree(finished.out, tmp_path / "out")
    return experiment
