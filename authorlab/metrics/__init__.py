"""Evaluation metrics, as functions on arrays."""
