"""The run folder: OME-Zarr, Parquet, completion records, and `Run`, which reads them.

The write invariant: one task owns each shard and each Parquet file, and replaces it whole and
atomically. Only then does it record a digest of its inputs and settings. Zarr reads a missing
chunk as zeros, so "no cells" and "never computed" look alike on disk; resume therefore trusts
the records alone, and any task is safe to kill or to run twice.
"""
