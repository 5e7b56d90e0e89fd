"""Authors over time: identification, drift, variance and change points."""
