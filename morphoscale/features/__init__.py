"""What each cell looks like, as numbers: size, shape, pattern, texture and contact."""
