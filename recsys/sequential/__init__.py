"""Recommenders that model the order of a history."""
