about: No curves. The results are still saved.
_target_: authorlab.runs.trackers.Tracker
