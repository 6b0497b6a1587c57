"""States and their dynamics, in two passes over the wells.

The first sums over microstates, from which the states are found. The second sums over the states.
"""
