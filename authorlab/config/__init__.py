"""Composing, validating and instantiating Hydra configs."""
