"""Evidence, from a run itself, that the segmenter is out of its depth on these images."""

import numpy as np

from morphoscale.arrays import Ints

LEAST_TRUST = 0.7
"""A field whose `mask_trust` or `track_trust` is lower is a poor one."""

MOST_EMPTY_SHARE = 0.5
LEAST_LINKED_SHARE = 0.75
LARGEST_USUAL_JUMP = 0.1
FEW_CELLS = 20
"""In smaller counts, one cell that walks in or out is already a jump."""


def segmentation_warning(n_cells: Ints, n_before: Ints, n_linked: Ints) -> str | None:
    """A warning for the user, or None. The arrays have one entry for each readable frame of a run.

    `n_before` counts the cells of the field's previous frame, and is -1 where there is none.
    `n_linked` counts the cells that have a parent in that frame.
    """
    follows = n_before >= 0
    before, after = n_before[follows], n_cells[follows]
    evidence = []
    if len(n_cells) and (empty := np.mean(n_cells == 0)) > MOST_EMPTY_SHARE:
        evidence.append(f"{empty:.0%} of the frames have no cells")
    if len(after):
        jump = np.median(np.abs(after - before) / np.maximum((after + before) / 2, FEW_CELLS))
        if jump > LARGEST_USUAL_JUMP:
            evidence.append(f"the count typically jumps by {jump:.0%} from frame to frame")
    if after.sum() >= FEW_CELLS:
        linked = n_linked[follows].sum() / after.sum()
        if linked < LEAST_LINKED_SHARE:
            evidence.append(f"only {linked:.0%} of cells are found again in the frame before")
    if not evidence:
        return None
    return (
        f"The segmenter may be out of its depth: {'; '.join(evidence)}. Look at the overlays. "
        "If the outlines are wrong, teach it these images with `morphoscale train`."
    )
