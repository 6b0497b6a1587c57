"""Comparing wells: their quality, and the hits."""
