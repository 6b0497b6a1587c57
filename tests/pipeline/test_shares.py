"""The image stages as a job array."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import morphoscale as ms
from benchmarks.faults import differences
from morphoscale.store.folder import SHARE_LOCK
from morphoscale.store.location import Location
from morphoscale.store.lock import lock


def test_shares_side_by_side_leave_only_the_analysis(experiment, finished):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda k: experiment.again(share=(k, 3)), (1, 2, 3)))
    assert len([*experiment.out.glob("tables/links/*/*")]) == 2
    written = experiment.rewritten_by({"embed.length": 3}, **experiment.options, until="analyze")
    assert not [name for name in written if name.startswith(("plates/", "tables/features"))]
    assert differences(ms.open(experiment.out), ms.open(finished.out)) == []


def test_resume_waits_for_no_share_that_is_dead_and_refuses_beside_a_live_one(experiment):
    experiment.again(share=(2, 2))
    assert [file.name for file in experiment.out.glob("tables/links/*/*")] == ["A02_1.parquet"]
    options = {"until": "track", "client": experiment.client, "progress": False}
    with (
        lock(Location.of(experiment.out), f"{SHARE_LOCK}1"),
        pytest.raises(ms.InputError, match="Another run is writing"),
    ):
        ms.resume(experiment.out, **options)
    assert set(ms.resume(experiment.out, **options).cells()["well"]) == {"A01", "A02"}


def test_a_share_that_does_not_exist_is_refused(experiment):
    with pytest.raises(ms.InputError, match="no share 0 of 4"):
        experiment.run(share=(0, 4))
