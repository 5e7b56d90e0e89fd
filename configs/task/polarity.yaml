defaults: [_cross_validated, _self_]
name: polarity
about: Which rating did the author give with this text? Needs texts and ratings.
_target_: authorlab.tasks.recommendation.polarity.Polarity
needs: [polarities]
columns: [text, rating]
given: null # X for GivenX: folds over users, each tested user keeping X ratings
metrics:
  rmse: {higher_is_better: false, unit: rating points}
  mae: {higher_is_better: false, unit: rating points}
  interval_coverage: {higher_is_better: null, unit: "%"} # it should match the interval
