import threading
from contextvars import ContextVar

import pytest

from morphoscale.engine import overlap, task


@pytest.fixture
def gpu_and_four_cores(monkeypatch):
    monkeypatch.setattr(task, "_DEVICE", ContextVar("device", default="cuda"))
    monkeypatch.setattr(overlap, "CPU_COUNT", 4)


def test_beside_a_gpu_every_core_has_a_frame_and_the_order_is_kept(gpu_and_four_cores):
    together = threading.Barrier(4, timeout=60)
    done = overlap.overlapped(lambda n: (together.wait(), n)[1], range(12), (1000, 1000))
    assert list(done) == list(range(12))


def test_huge_frames_are_read_only_one_ahead(gpu_and_four_cores):
    frames = iter(range(10))
    assert next(overlap.overlapped(str, frames, (10_000, 10_000))) == "0"
    assert next(frames) == 2
