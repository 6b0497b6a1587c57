"""Phase-contrast screens with a known truth: lineages, hidden states, rates and stage drift."""
