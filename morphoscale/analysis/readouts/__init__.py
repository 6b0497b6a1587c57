"""The everyday numbers of each well and condition, in real units."""
