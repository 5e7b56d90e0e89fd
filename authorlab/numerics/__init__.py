"""Numerical functions on arrays, independent of corpora, configs and files."""
