"""The run folder: OME-Zarr, Parquet, and the records that say what is complete.

The write invariant: one task owns each shard and each Parquet file, and replaces it whole,
atomically, and synced to the disk. Only then does it record a digest of its inputs and settings.
Zarr reads a missing chunk as zeros, so "no cells", "never computed" and "lost" would look alike;
every read therefore goes by the record, and any task is safe to kill or to run twice.
"""
