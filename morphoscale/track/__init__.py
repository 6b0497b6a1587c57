"""From label images to lineages: stage drift, each cell's parent, and motion."""
