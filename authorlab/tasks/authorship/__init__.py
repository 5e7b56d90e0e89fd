"""Authorship attribution and verification."""
