from hypothesis import given
from hypothesis import strategies as st

from morphoscale.sources.images.timeline import fill_times, frames_of_times


@given(
    interval=st.sampled_from([0.25, 0.5, 24.0]),
    scan_share=st.floats(0, 0.9),
    missed=st.sets(st.tuples(st.integers(0, 3), st.integers(1, 9)), max_size=8),
    lost_scan=st.integers(1, 9),
    late=st.integers(1, 3),
)
def test_every_image_gets_its_own_scan(interval, scan_share, missed, lost_scan, late):
    """Four fields, scanned one after another, with failures of one field and of the plate."""
    truth = {
        (field, 1000 + interval * (frame + scan_share * field / 3)): frame
        for field in range(4)
        for frame in range(11)
        if (field, frame) not in {*missed, (late, 0)} and frame != lost_scan
    }
    series = {field: [time for name, time in truth if name == field] for field in range(4)}
    assert frames_of_times(series, interval) == truth


def test_missed_scans_get_times_between_and_beyond_the_known_ones():
    assert fill_times({1: 0.5, 3: 1.7}, 5, 0.5) == (0, 0.5, 1.1, 1.7, 2.2)
