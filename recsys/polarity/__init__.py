"""Author-aware polarity inference: predict the rating that accompanies a text."""
