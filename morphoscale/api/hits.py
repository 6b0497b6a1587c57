"""From a table of cells to a hit list."""

import pandas as pd

from morphoscale.analysis.hits.hit_tables import hit_list
from morphoscale.analysis.hits.sums import sum_profiles
from morphoscale.api.embedding import Embedding
from morphoscale.api.tables import Table, cell_tables
from morphoscale.api.wells import matched
from morphoscale.design.plate_design import PlateDesign
from morphoscale.errors import InputError


def call_hits(cells: Table, model: Embedding, design: PlateDesign) -> pd.DataFrame:
    """Each condition and dose against the control, with wells as replicates: a run's `hits`."""
    if design.control is None:
        raise InputError('The design has no condition named "control". Give it control=.')
    tables, design = matched(cell_tables(cells, model.features), design)
    return hit_list(design, sum_profiles(tables, model.space))
