"""Rating prediction, top-N recommendation and review polarity."""
