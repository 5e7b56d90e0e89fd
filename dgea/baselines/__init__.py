"""The baselines of the DGEA paper, and the nearest-neighbour affinity of reviewer matching."""
