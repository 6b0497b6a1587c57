"""A hidden Markov model of cell states, over lineages with divisions and gaps."""
