"""Change points, nearest authors, keywords and topic trends of a fitted model."""
