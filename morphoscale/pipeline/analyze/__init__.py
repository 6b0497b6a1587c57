"""The `analyze` stage: two passes over the wells, each leaving small sums, and tables from those.

`survey` sums over microstates, from which the states are found; `follow` sums over the states.
"""
