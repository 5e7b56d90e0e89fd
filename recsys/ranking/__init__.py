"""Top-N recommendation from implicit feedback."""
