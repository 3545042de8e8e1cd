"""METHOD_SEARCH: tilted rollouts give starts, and local search and recombination improve them."""
