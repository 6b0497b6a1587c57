import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from morphoscale.segment.batches import Batcher


def bring(frames, network):
    """Each from its own thread. The device is busy with the first until all have been brought."""
    sizes = []

    def device(batch):
        while not sizes and len(batcher._waiting) < len(frames):
            time.sleep(0.001)
        sizes.append(len(batch))
        return network(batch)

    batcher = Batcher(device)
    with ThreadPoolExecutor(len(frames)) as pool:
        return [pool.submit(batcher, frame) for frame in frames], sizes


def test_frames_that_wait_go_together_and_each_gets_its_own_maps():
    frames = [torch.full((1, 1, 2, 3 + number % 2), number) for number in range(10)]
    results, sizes = bring(frames, torch.neg)
    assert all(torch.equal(r.result(), -frame) for r, frame in zip(results, frames, strict=True))
    assert sum(sizes) == 10
    assert len(sizes) <= 3


def test_an_error_reaches_every_thread():
    results, _ = bring([torch.ones(1, 1, 2, 2)] * 4, lambda batch: 1 / 0)
    for result in results:
        with pytest.raises(ZeroDivisionError):
            result.result()
