"""Reviewer matching."""
