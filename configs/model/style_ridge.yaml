# @package _global_
defaults: [{/encoder: style}, {/task: attribution}, _attributor, _outliers, _self_]
model:
  name: style_ridge
  about: Ridge regression on each kind of n-gram separately. It suits few texts per author, and new topics.
  _target_: stylometry.attribution.ridge.StyleRidge
  needs: [sparse]
  penalties: [0.05] # candidates for the ridge penalty, compared on held-out training texts
  weights: {words: 2, characters: 4, shapes: 0.5, masked: 2} # of each kind of n-gram
  max_text_count: 4096 # beyond this many, the most prolific authors' texts are subsampled
  max_weight_count: 33554432 # beyond this many weights, only the largest are stored
  max_size_exponent: 0.5 # scores are divided by at most this power of the author's number of texts
  space: # for search=
    - model.penalties=[0.02],[0.1],[0.5]
