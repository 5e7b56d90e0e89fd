"""Authorship verification by a calibrated likelihood ratio."""
