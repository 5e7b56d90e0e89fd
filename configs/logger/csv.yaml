about: Curves and metrics in the run directory's metrics.csv.
_target_: authorlab.runs.trackers.CSVTracker
