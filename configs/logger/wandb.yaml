about: Weights & Biases, offline unless logger.mode=online.
_target_: authorlab.runs.trackers.WandBTracker
mode: offline
project: authorlab
entity: null
name: null # by default, the overrides that distinguish the job
group: null # by default, the sweep's directory name
tags: []
predictions: false # log the predictions, with excerpts of texts, as a table
artifact: false # log the saved model as an artifact
pictures: true # log the figures of the report
painter: authorlab.reports.figures.save_run_figures
