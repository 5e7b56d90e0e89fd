"""Closed-set and open-set attribution: Delta, linear models on n-grams, and their calibrated ensemble."""
