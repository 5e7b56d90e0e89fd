defaults: [_over_time, _self_]
name: variance
about: What does an author's learned variance go with? Needs times, and uses labels.
_target_: authorlab.tasks.temporal.variance.Variance
needs: [trajectories]
columns: [time]
metrics:
  r_*: {higher_is_better: null}
