"""Settings of the per-cell features."""

from typing import Literal

from morphoscale.section import Section


class FeatureSettings(Section):
    """How cells are measured."""

    engine: Literal["numba", "mahotas"] = "numba"
    """`mahotas` gives the same values one cell at a time, far more slowly. It is the reference."""

    zernike_disc: Literal["cell", "fixed"] = "cell"
    """The disc of the Zernike moments. `cell` fits it to each cell, so that they describe pattern
    and not size. `fixed` is three typical cell diameters wide, so that they carry size too, as in
    Copperman et al. 2023."""
