"""Which hits resemble each other: the cosine between their effects."""

import numpy as np
import pandas as pd

from morphoscale.design.plate_design import PlateDesign
from morphoscale.keys import TREATMENT
from morphoscale.screen.hits import Calls

NEAREST = 10


def similarity(design: PlateDesign, calls: Calls) -> pd.DataFrame:
    """Each hit's nearest hits. The others' directions are noise, and all share the control's."""
    hits = np.flatnonzero(calls.table["hit"])
    effects = calls.effects.treatments[hits]
    directions = effects / np.linalg.norm(effects, axis=1, keepdims=True)
    pairs = []
    for hit, direction in zip(hits, directions, strict=True):
        others, cosines = hits[hits != hit], (directions @ direction)[hits != hit]
        pairs += [(hit, others[k], cosines[k]) for k in np.argsort(-cosines)[:NEAREST]]
    a, b, cosine = np.reshape(pairs, (-1, 3)).T
    names = [
        design.treatments.loc[rows.astype(int), TREATMENT].add_suffix(suffix).reset_index(drop=True)
        for rows, suffix in ((a, "_a"), (b, "_b"))
    ]
    return pd.concat(names, axis=1).assign(similarity=cosine)
