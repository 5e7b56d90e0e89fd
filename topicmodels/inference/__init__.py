"""Infer the topics of new texts, and score the texts against authors."""
