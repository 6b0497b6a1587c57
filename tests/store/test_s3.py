"""Input and output on a local S3 server."""

import os

import fsspec
import numpy as np
import pandas as pd
import pytest

import morphoscale as ms
from morphoscale.corrections import Delete
from morphoscale.store import lock
from morphoscale.store.location import Location


@pytest.mark.slow
def test_a_run_on_s3_equals_one_on_disk(bucket, small_screen, client, tmp_path):
    fsspec.filesystem("s3").put(str(small_screen), "screens/in", recursive=True)

    def run(screen, out, until):
        inputs = {"masks": f"{screen}/masks", "plate_map": f"{screen}/plate_map.csv"}
        options = {"settings": {"embed.length": 3}, "until": until, "client": client}
        return ms.run(f"{screen}/images", out, **inputs, **options)

    def use_server(variables):
        os.environ.update(variables)
        fsspec.get_filesystem_class("s3").clear_instance_cache()

    client.run(use_server, {k: value for k, value in os.environ.items() if k.startswith("AWS_")})
    remote = run(f"{bucket}/in", f"{bucket}/out", "report")
    local = run(small_screen, tmp_path, "analyze")
    pd.testing.assert_frame_equal(remote.cells().compute(), local.cells().compute())
    pd.testing.assert_frame_equal(remote.snippets().compute(), local.snippets().compute())
    np.testing.assert_array_equal(remote.labels("A01"), local.labels("A01"))
    assert remote.tables == local.tables
    assert Location.of(f"{bucket}/out/report.html").exists()

    label = int(remote.labels("A01")[2].max().compute())
    deleted = remote.corrections.add(Delete(well="A01", frame=2, label=label))
    assert label not in remote.labels("A01")[2].compute()
    assert (remote.corrections.list(), "report" in remote.outdated) == ([deleted], True)
    remote.corrections.undo(deleted)
    pd.testing.assert_frame_equal(remote.cells().compute(), local.cells().compute())


def test_a_live_lease_is_respected_and_a_dead_one_taken_over(bucket, monkeypatch):
    monkeypatch.setattr(lock, "_BEAT_S", 0.2)
    root = Location.of(f"{bucket}/leased")
    (root / lock.LOCK).write_bytes(b"left by a killed run")
    with lock.lock(root), pytest.raises(ms.InputError, match="Another run"), lock.lock(root):
        pass
    assert root.names() == []
