defaults: [_over_time, _self_]
name: classification
about: Which label will an author's texts have? Needs times and labels.
_target_: authorlab.tasks.embedding.classification.Classification
needs: [author_vectors]
columns: [time]
shares: [10, 30, 50, 70] # percent of the authors to train the SVM on
repeats: 10
costs: [0.01, 0.1, 1.0]
metrics:
  micro_f1*: {higher_is_better: true, unit: "%"}
