"""What a record vouches for is there and whole, or it is named and made anew."""

import os
import re

import pytest
from typer.testing import CliRunner

import morphoscale as ms
from benchmarks.faults import Faults, differences, injected
from morphoscale.cli.app import app
from morphoscale.errors import MorphoscaleError

FIELD = "plates/plate-1.ome.zarr/A/02/1"
READERS = {
    f"{FIELD}/0/c.0.0.0.0": lambda run: run.movie("A02").compute(),
    f"{FIELD}/labels/cells/0/c.1.0.0.0": lambda run: run.labels("A02").compute(),
    "records/plate-1/A01_1.labels-0.json": lambda run: run.labels("A01").compute(),
    "tables/features/plate-1/A01_1-001.parquet": lambda run: run.cells().compute(),
    "tables/snippets/plate-1/A02_1.parquet": lambda run: run.snippets().compute(),
    "records/results/hits-*.parquet": lambda run: run.table("hits"),
}
OTHERS = [
    *("model/space.npz", "model/atlas.npz", "model/embedding.json", "results/hits.csv"),
    *("report.html", "run.json", "records/steps/calibration.json", f"{FIELD}/0/zarr.json"),
    "tables/links/plate-1/A02_1.parquet",
]


def overwrite_middle(file):
    content = bytearray(file.read_bytes())
    for at in range(len(content) // 8, len(content) // 2):
        content[at] ^= 0xFF
    file.write_bytes(content)


HARMS = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "overwritten": overwrite_middle,
}


def verify(out):
    result = CliRunner().invoke(app, ["status", str(out), "--verify"])
    assert isinstance(result.exception, MorphoscaleError | None)
    return set(re.findall(rf"(?:Missing|Damaged): {out}/(\S+)", result.output))


@pytest.mark.parametrize("harm", HARMS)
def test_lost_files_are_named_when_read_and_made_anew_by_the_next_run(done, finished, harm):
    assert verify(done.out) == set()
    files = {next(done.out.glob(name)): READERS.get(name) for name in (*READERS, *OTHERS)}
    for file, read in files.items():
        HARMS[harm](file)
        if read:
            with pytest.raises(ms.DamagedFileError, match=re.escape(str(file))):
                read(ms.open(done.out))
    assert verify(done.out) == {str(file.relative_to(done.out)) for file in files}
    run = ms.resume(done.out, client=done.client, progress=False)
    assert differences(run, ms.open(finished.out)) == []
    assert verify(done.out) == set()


def test_damage_that_leaves_no_trace_on_the_clock_is_mended_when_it_is_met(done, finished):
    for name in (f"{FIELD}/labels/cells/0/c.0.0.0.0", "tables/features/plate-1/A01_1-000.parquet"):
        written = (done.out / name).stat()
        overwrite_middle(done.out / name)
        os.utime(done.out / name, ns=(written.st_atime_ns, written.st_mtime_ns))
    done.again({"track.drift": "none"}, until="embed")
    assert verify(done.out) - {"report.html"} == set()
    assert differences(done.again(), ms.open(finished.out)) == []


def test_with_both_manifests_gone_the_first_command_goes_on(done, finished):
    for name in ("run.json", "records/run.json"):
        (done.out / name).unlink()
    with pytest.raises(ms.InputError, match=r"run.json is missing.*Repeat the `morphoscale run`"):
        ms.resume(done.out)
    written = done.rewritten_by({"embed.length": 3}, **done.options, until="report")
    assert not [name for name in written if name.startswith(("plates", "tables", "model"))]
    assert differences(ms.open(done.out), ms.open(finished.out)) == []


@pytest.mark.parametrize("error", ["ENOENT", "EINVAL", "EIO"])
def test_a_read_that_fails_once_is_tried_again_at_once(experiment, finished, error):
    failing = {"images/SIM_phase_A1_1_00d02h00m": 1, "masks/SIM_phase_A2_1_00d00h30m": 1}
    with injected(experiment.client, Faults(failing, read_error=error)):
        run = experiment.run()
    assert run.table("frames").equals(ms.open(finished.out).table("frames"))


def test_a_file_that_was_away_for_a_whole_run_is_read_by_the_next(experiment, finished):
    away = {"images/SIM_phase_A1_1_00d02h00m": 100, "masks/SIM_phase_A2_1_00d00h30m": 100}
    experiment.run(until="calibrate", settings={"cluster.block_frames": 4})
    for shard in experiment.out.glob("plates/*/A/01/1/0/c.*"):
        shard.unlink()
    with injected(experiment.client, Faults(away, read_error="ENOENT")):
        frames = experiment.run().table("frames").query("status == 'unreadable'")
    assert frames[["well", "frame"]].values.tolist() == [["A01", 4], ["A02", 1]]
    run, expected = experiment.run(), ms.open(finished.out)
    assert run.table("frames").equals(expected.table("frames"))
    assert experiment.rewritten_by() == set()


@pytest.mark.parametrize("error", ["ENOENT", "EINVAL"])
def test_calibration_never_stands_on_a_sample_that_lost_a_file(experiment, error):
    faults = Faults({"images/SIM_phase_A1": 100}, read_error=error)
    with injected(experiment.client, faults), pytest.raises(MorphoscaleError, match="a moment ago"):
        experiment.run()


def test_a_shard_reaches_the_disk_before_its_record(tmp_path, monkeypatch):
    from tests.store.test_frame_array import bring_up_to_date, frame_array

    array, events, sync = frame_array(tmp_path, 1), [], os.fsync

    def watch(descriptor):
        sync(descriptor)
        files = sorted(file.name for file in tmp_path.rglob("[cr]*.*"))
        events.append((os.fstat(descriptor).st_ino, files))

    monkeypatch.setattr(os, "fsync", watch)
    bring_up_to_date(array, [1])
    shard = tmp_path / "0/c.0.0.0.0"
    assert events == [(shard.stat().st_ino, []), (shard.parent.stat().st_ino, [shard.name])]
