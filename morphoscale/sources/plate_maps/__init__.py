"""Plate maps in any layout, as one row for each well."""
