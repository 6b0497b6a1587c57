"""UPSIDE's clusters and markers: columns in the `encode` stage, and tables in `analyze`."""
