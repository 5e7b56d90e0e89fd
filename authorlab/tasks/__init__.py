"""Tasks, in one directory per family: each has its evaluations, predictions, exports and figures."""
