"""Clusters, submission of lazy graphs in a bounded window, GPU pinning and progress."""
