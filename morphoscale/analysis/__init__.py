"""From cell tables and a plate design to results tables. A run and the Python API both call it.

Each analysis has the same shape: small sums for each field, added up by well, and then
statistics of those sums with the well as the replicate.
"""
