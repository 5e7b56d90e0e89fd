defaults: [_over_time, _self_]
name: link_prediction
about: Whom will an author write with? Needs times and co-authors.
_target_: authorlab.tasks.embedding.link_prediction.LinkPrediction
needs: [author_vectors]
columns: [time]
metrics:
  coverage_error: {higher_is_better: false, unit: "%"}
  hits_at_10: {higher_is_better: true, unit: "%"}
