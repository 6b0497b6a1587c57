"""States and their dynamics.

`fitting` makes a `StateModel`, which labels each field's cells. `find` then sums over microstates
and over states, well by well, and makes the tables.
"""
