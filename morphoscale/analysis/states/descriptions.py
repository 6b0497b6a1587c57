"""States, and the axes of a continuum, in words."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from morphoscale.analysis.tidy import tidy
from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import ratio
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.features import names as appearance
from morphoscale.track import names as motion

FEATURES_LISTED, FEATURES_DESCRIBED = 8, 3
LEAST_DIFFERENCE_SD = 0.3
"""For a feature to enter a state's description."""
AXES_LISTED = 3

_HARD_TO_SEE = re.compile(r"zernike_|haralick_(?!contrast)|boundary_|contact_(?!0$)|\w+_code_")


def feature_table(numbers: Ints, features: Sequence[str], contrasts: Floats) -> pd.DataFrame:
    """The features that set each state apart, given the (states, features) `contrasts`."""
    table = tidy(
        {"state": numbers, "feature": features},
        description=list(map(_in_words, features)),
        difference_sd=contrasts,
    )
    order = np.lexsort((-_salience(features, contrasts).ravel(), table["state"]))
    return table.iloc[order].dropna().groupby("state").head(FEATURES_LISTED).reset_index(drop=True)


def descriptions(numbers: Ints, features: Sequence[str], contrasts: Floats) -> list[str]:
    """One for each state. Those that would read alike also say how they differ."""
    plain = [
        _describe(features, row, "high", "low") or "no feature stands out" for row in contrasts
    ]
    told = plain.copy()
    for text in set(plain):
        alike = [place for place, other in enumerate(plain) if other == text]
        for one, other in zip(alike, np.roll(alike, 1), strict=True):
            if one != other:
                difference = np.nan_to_num(contrasts[one] - contrasts[other])
                column = int(_salience(features, difference).argmax())
                way = "higher" if difference[column] > 0 else "lower"
                told[one] += f"; {way} {_in_words(features[column])} than state {numbers[other]}"
    return told


def axis_table(cells: Lineages, values: Floats, features: Sequence[str]) -> pd.DataFrame:
    """The main ways in which the `cells` differ, given their (cells, features) `values`."""
    looks, values = cells.looks[:, cells.seen], values[cells.seen]
    looks, values = looks - looks.mean(axis=1, keepdims=True), values - values.mean(axis=0)
    variances = looks.var(axis=1)
    correlations = ratio(looks @ values / len(values), np.outer(variances**0.5, values.std(axis=0)))
    counts, sums = cells.sum_by_lineage(cells.seen[None] * 1.0)
    within = cells.less(sums[:, 0] / counts.clip(1))[:, cells.seen]
    changing = ratio(np.sum(within**2, axis=1), (len(values) - np.sum(counts > 0)) * variances)
    table = tidy(
        {"axis": np.arange(len(looks)) + 1},
        description=[_describe(features, row, "more", "less") for row in correlations],
        variance_share=ratio(variances, variances.sum(keepdims=True)),
        lasting_share=np.clip(1 - changing, 0, 1),
    )
    return table.head(AXES_LISTED)


def _describe(features: Sequence[str], differences: Floats, up: str, down: str) -> str:
    order = np.argsort(-_salience(features, differences), kind="stable")
    clear = order[np.abs(differences[order]) >= LEAST_DIFFERENCE_SD]
    phrases = (f"{up if differences[at] > 0 else down} {_in_words(features[at])}" for at in clear)
    return "; ".join(list(dict.fromkeys(phrases))[:FEATURES_DESCRIBED])


def _salience(features: Sequence[str], differences: Floats) -> Floats:
    """Features that the eye can check count double."""
    weights = [0.5 if _HARD_TO_SEE.match(name) else 1 for name in features]
    return np.asarray(np.abs(differences) * weights)


def _in_words(name: str) -> str:
    return motion.describe(name) if name in motion.MOTION else appearance.describe(name)
