"""Trajectory embedding: cells' recent histories as vectors, and a map of those vectors."""
