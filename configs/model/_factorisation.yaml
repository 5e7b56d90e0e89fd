# No package line, so that these parameters follow a model when it is nested in another.
defaults: [{/encoder: none}, {/task: rating}, _rating_lists, _self_]
model:
  needs: []
  factors: 10
  epochs: 1000
  learning_rate: 0.01
  decay: 0.995 # of the learning rate, per epoch
  batch_size: null # ratings per update; 1 is the serial order; null is 1 on the CPU, and chosen from the data on a GPU
  start: small # or uniform, in [0, 1] as in the thesis
  initial_std: 0.1 # of the factors, with start=small
  # L2 penalties per rating. With null, each is a prior below, divided by the mean ratings per user or per item.
  user_penalty: null
  item_penalty: null
  user_bias_penalty: null
  item_bias_penalty: null
  factor_prior: 10.0
  bias_prior: 2.0
