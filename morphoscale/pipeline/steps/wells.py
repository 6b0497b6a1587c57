"""The table `wells`: the plate map as it was understood."""

from morphoscale.pipeline.step import Step
from morphoscale.results import Results

WELLS = Step(
    "wells",
    "ingest",
    lambda given: Results({"wells": given["design.wells"]}),
    after=("design.wells",),
)
