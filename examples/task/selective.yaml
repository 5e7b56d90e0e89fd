defaults: [_cross_validated, _self_]
name: selective
about: Attribution that abstains when it is unsure.
_target_: selective.SelectiveAttribution
needs: [author_probabilities]
columns: [text]
threshold: 0.8 # the lowest probability at which an author is named
metrics:
  selective_accuracy: {higher_is_better: true, unit: "%"}
  accuracy: {higher_is_better: true, unit: "%"}
  coverage: {higher_is_better: null, unit: "%"}
