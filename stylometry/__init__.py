"""Authorship attribution and verification by writing style."""
