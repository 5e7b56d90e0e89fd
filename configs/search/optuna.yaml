name: optuna
about: Optuna's TPE sampler, over the model's own space or the parameters that you sweep.
sampler: tpe
trials: 20
parallel: 1 # trials submitted to the launcher at a time
metric: null # by default, the task's first
prune: true # stop a trial whose val_loss is worse than the median of earlier trials
