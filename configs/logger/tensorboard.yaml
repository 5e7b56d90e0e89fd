about: TensorBoard event files in the run directory.
_target_: authorlab.runs.trackers.TensorBoardTracker
pictures: true # log the figures of the report
painter: authorlab.reports.figures.save_run_figures
