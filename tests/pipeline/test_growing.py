"""Frames that are added to a movie cost their own work, and leave what one run would."""

import shutil
from collections import defaultdict
from contextlib import contextmanager

import morphoscale as ms
from benchmarks.faults import differences
from morphoscale.corrections import Delete
from morphoscale.keys import FieldKey
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.store.folder import RunFolder
from morphoscale.store.frame_array import FrameArray
from morphoscale.store.location import Location
from morphoscale.track import first_pass

FRAMES, MISSED, CORRECTED = 18, 6, 3
# Told too large a size, the network merges neighbours now and then, so there is much to mend.
SETTINGS = {"segment.cell_diameter_px": 55, "segment.adapt": False, "cluster.block_frames": 8}
SETTINGS |= {"latent.enabled": True, "latent.steps": 2, "latent.sample_size": 40}


def spy():
    """On the worker: note the frames that are decoded and encoded, and count the matchings."""
    done, originals = defaultdict(list), []

    def watch(owner, name, note):
        def noting(*arguments):
            note(*arguments)
            return original(*arguments)

        originals.append((owner, name, original := getattr(owner, name)))
        setattr(owner, name, noting)

    watch(FrameArray, "_read_plane", lambda _, frame, *rest: done["read"].append(frame))
    watch(FrameArray, "_compress", lambda _, frame, pixels: done["written"].append(frame))
    watch(first_pass, "match_cells", lambda *_: done["matched"].append(1))
    first_pass.spied = done, originals


def stop_spying():
    done, originals = vars(first_pass).pop("spied")
    for each in originals:
        setattr(*each)
    return dict(done)


@contextmanager
def work_of(client):
    done = {}
    client.run(spy)
    try:
        yield done
    finally:
        done.update(*client.run(stop_spying).values())


class Microscope:
    def __init__(self, folder, client):
        self.folder, self.client = folder, client
        spec = ScreenSpec(wells=1, fields=1, frames=FRAMES, cells=45, size=(256, 256))
        write_screen(folder / "screen", spec)
        self.files = sorted((folder / "screen/images").iterdir())
        (folder / "images").mkdir()

    def scan(self, *frames):
        for frame in frames:
            shutil.copy(self.files[frame], self.folder / "images")

    def run(self, out="out"):
        options = {"settings": SETTINGS, "until": "encode", "client": self.client}
        return ms.run(self.folder / "images", self.folder / out, progress=False, **options)

    def edits(self):
        field = RunFolder(Location.of(self.folder / "out")).field(FieldKey("1", "A01", 1))
        return [record.mending for record in field.frame_records()]

    def all_at_once(self):
        """With the same calibration, model and corrections."""
        whole = self.folder / "whole"
        shutil.rmtree(whole, ignore_errors=True)
        shutil.copytree(self.folder / "out", whole)
        for of_fields in ("plates", "outlines", "tables", "records/plate-1"):
            shutil.rmtree(whole / of_fields)
        return self.run("whole")


def test_a_scan_costs_its_own_frame_and_those_that_mending_changes(tmp_path, client):
    microscope = Microscope(tmp_path, client)
    microscope.scan(*(t for t in range(15) if t != MISSED))
    run = microscope.run()
    label = int(run.labels("A01")[CORRECTED].max().compute())
    run.corrections.add(Delete(well="A01", frame=CORRECTED, label=label))
    microscope.run()
    before, revised = microscope.edits(), set()
    for new in range(15, FRAMES):
        microscope.scan(new)
        with work_of(client) as work:
            run = microscope.run()
        edits = microscope.edits()
        changed = {new, *(t for t in range(new) if edits[t] != before[t])}
        beside = {t + step for t in changed for step in (-1, 0, 1)}
        assert set(work["written"]) <= changed <= set(work["read"]) <= beside | {CORRECTED}
        assert len(work["matched"]) <= 2 + new - min(changed)
        before, revised = edits, revised | changed - {new}
    assert 0 < len(revised) < FRAMES / 2
    assert label not in run.labels("A01")[CORRECTED].compute()
    assert differences(run, microscope.all_at_once()) == []

    # A late frame, a withdrawn one, and a lost memo.
    microscope.scan(MISSED)
    (microscope.folder / "images" / microscope.files[-1].name).unlink()
    (microscope.folder / "out/records/plate-1/A01_1.outlines-memo.parquet").write_bytes(b"")
    run = microscope.run()
    assert run.table("frames")["status"].tolist() == ["ok"] * (FRAMES - 1)
    assert differences(run, microscope.all_at_once()) == []
