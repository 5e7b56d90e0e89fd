# @package _global_
defaults: [{/encoder: tokens}, {/task: classification}, _self_]
encoder: {min_count: 5}
model:
  name: usr2vec
  about: Usr2Vec. One vector per author, which predicts their words in a skip-gram space.
  _target_: dgea.baselines.usr2vec.Usr2Vec
  needs: [tokens]
  width: 300
  window: 5
  word_epochs: 5
  word_learning_rate: 5.0e-3
  negatives: 10
  margin: 1.0
  epochs: 25
  patience: 5 # epochs without improvement on held-out texts
  batch_size: 4096 # pairs
  learning_rate: 2.0e-3
  word_init_norm: 0.1 # the expected initial norm of a word vector
  subsampling_threshold: 1.0e-3 # skip-gram subsamples the words with a higher relative frequency
  noise_exponent: 0.75 # random words are drawn by their frequency to this power
  group_size: 32 # pairs that share their negative samples
  min_batch_count: 20 # per epoch, so that a small corpus gets enough steps
  space: # for search=
    - model.learning_rate=tag(log,interval(1e-4,2e-2))
