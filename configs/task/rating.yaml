defaults: [_cross_validated, _holdout, _self_]
name: rating
about: How will a user rate an item? Needs items and ratings.
_target_: authorlab.tasks.recommendation.rating.Rating
needs: [ratings]
columns: [item, rating]
metrics:
  rmse: {higher_is_better: false, unit: rating points}
  mae: {higher_is_better: false, unit: rating points}
  interval_coverage: {higher_is_better: null, unit: "%"} # it should match the interval
