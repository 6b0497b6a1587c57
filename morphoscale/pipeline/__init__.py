"""A run: the list of steps, and the runner that brings each up to date.

Steps read, map and write. What they compute is in the science packages and in `analysis`.
"""
