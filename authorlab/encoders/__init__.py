"""Encoders, which turn texts into the features that a model reads."""
