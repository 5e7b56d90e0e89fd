about: Only the model's own.
