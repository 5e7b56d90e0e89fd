"""What a fitted model needs to serve predictions: reading new inputs, and finding its training rows again."""
