"""The part of the `analyze` stage that compares wells: their quality, and the hits."""
