defaults: [_over_time, _self_]
name: drift
about: Do these authors change enough to need a dynamic model? Needs times. Only the encoder counts, so use model=average.
_target_: authorlab.tasks.temporal.drift.Drift
needs: [trajectories]
columns: [time]
width: 700 # of the classifier's hidden layer
epochs: 10
batch_size: 64
dropout: 0.1
learning_rate: 0.001
metrics:
  cosine_*: {higher_is_better: null}
  p_*: {higher_is_better: null}
  micro_f1_*: {higher_is_better: true, unit: "%"}
