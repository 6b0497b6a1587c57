"""What snippets do on the map: densities, flow, Markov models, states, and their nulls."""
