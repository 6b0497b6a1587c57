import numpy as np

from morphoscale.segment.examples import CONTACT_WEIGHT, SMALL_CELL_WEIGHT, WEIGHT, cell_tiles


def test_small_cells_and_seams_weigh_more_and_unknown_ground_nothing():
    labels, known = np.zeros((200, 200), np.uint32), np.ones((200, 200), bool)
    labels[20:50, 20:50], labels[20:50, 50:80] = 1, 2
    labels[100:108, 100:108], labels[:8, 150:158] = 3, 4
    known[170:] = False
    weight = cell_tiles(labels.astype(np.float32), labels, known, 30)[0, WEIGHT][0]
    assert weight[35, 30] == weight[150, 20] == 1
    assert weight[35, 49] == weight[35, 50] == CONTACT_WEIGHT
    assert weight[104, 104] == weight[104, 98] == SMALL_CELL_WEIGHT
    assert weight[4, 154] == 1, "the frame's edge cuts this cell, so its size is unknown"
    assert weight[180, 20] == 0
