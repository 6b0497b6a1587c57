"""The everyday numbers of a time-lapse: speed, persistence, growth, division and death.

Lengths are in pixels and times in frames throughout, until `Units` converts a result.
"""
