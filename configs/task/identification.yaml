defaults: [_over_time, _self_]
name: identification
about: Who writes the next period's texts? Needs times.
_target_: authorlab.tasks.temporal.identification.Identification
needs: [author_scores]
columns: [time]
metrics:
  coverage_error: {higher_is_better: false, unit: "%"}
  hits_at_10: {higher_is_better: true, unit: "%"}
