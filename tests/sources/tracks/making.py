"""Small tables of tracks, and what to ask of them once read."""

import numpy as np
import pandas as pd


def walkers(n_cells=3, n_frames=5, **constant):
    """Cells 60 px apart, each of which steps 2 px in x."""
    track, frame = np.divmod(np.arange(n_cells * n_frames), n_frames)
    cells = {"track": track + 1, "frame": frame, "x": 20 + 2 * frame, "y": 60 * track}
    return pd.DataFrame(constant | cells)


def dividing():
    """21 spots with 18 links: the first of three lineages divides from frame 2 to 3."""
    cells = walkers(3, 6).rename_axis("id").reset_index()
    cells["before"] = (cells["id"] - 1).where(cells["frame"] > 0)
    sister = cells[3:6].assign(id=[18, 19, 20], before=[2, 18, 19], y=8)
    return pd.concat([cells, sister], ignore_index=True)


def csv(cells, **options):
    return cells.to_csv(index=False, **options)


def links(cells):
    return cells[["frame", "label", "parent_frame", "parent_label"]].to_numpy().tolist()


def counts(table):
    """Cells, links and divisions."""
    cells = pd.concat(dict(enumerate(table.fields.values())), names=["field"]).reset_index()
    linked = cells[cells["parent_frame"] >= 0]
    children = linked.groupby(["field", "parent_frame", "parent_label"]).size()
    return len(cells), len(linked), (children > 1).sum()


def note(table, words):
    (found,) = (text for text in table.notes if words in text)
    return found
