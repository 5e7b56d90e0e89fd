# @package _global_
defaults: [{/encoder: content}, {/task: attribution}, _attributor, _outliers, _self_]
model:
  name: ngram_ridge
  about: Ridge regression on each kind of n-gram separately, topic included. The default for profiling.
  _target_: stylometry.attribution.ridge.StyleRidge
  needs: [sparse]
  balance: 0 # learn an offset per training text, with classes weighted by size to the minus this power; null for none
  penalties: [0.05] # candidates for the ridge penalty, compared on held-out training texts
  weights: {words: 1, characters: 1, shapes: 0.25, masked: 1} # of each kind of n-gram
  max_text_count: 4096 # beyond this many, the largest classes are subsampled
  max_weight_count: 33554432 # beyond this many weights, only the largest are stored
  max_size_exponent: 0 # scores are divided by at most this power of the class's number of texts
  space: # for search=
    - model.penalties=[0.02],[0.1],[0.5]
