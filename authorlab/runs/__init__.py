"""Plan jobs, run them into run directories, and read the results: sweeps, search and trackers."""
