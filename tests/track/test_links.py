import numpy as np

from morphoscale.track.links import LINK_COLUMNS, history_lengths, previous_rows, track_ids


def test_previous_rows_follow_only_consecutive_frames():
    top = 2**32 - 1
    rows = [(0, 5, -1, 0), (0, top, -1, 0), (1, 2, 0, top), (2, 1, 0, 5), (2, 5, 1, 2)]
    cells = dict(zip(LINK_COLUMNS, np.array(rows).T, strict=True))
    previous = previous_rows(cells | {"label": cells["label"].astype(np.uint32)})
    assert previous.tolist() == [-1, -1, 1, -1, 2]


def test_daughters_share_their_mothers_history_but_not_her_track():
    parent = np.array([-1, -1, 0, 2, 2, 1, 4])
    assert history_lengths(parent).tolist() == [1, 1, 2, 3, 3, 2, 4]
    assert track_ids(parent).tolist() == [1, 2, 1, 3, 4, 2, 4]
