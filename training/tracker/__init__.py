"""The recipe for the tracker's learned costs."""
