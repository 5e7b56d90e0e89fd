"""Exact Gibbs sampling of one chain on many threads, over a grid of text blocks and word blocks."""
