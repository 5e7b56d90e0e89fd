"""Predicting an attribute of an author from their texts."""
