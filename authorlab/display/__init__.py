"""Tables, figures and pages, and their rendering. It knows nothing of models or runs."""
