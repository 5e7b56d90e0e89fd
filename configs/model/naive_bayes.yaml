# @package _global_
defaults: [{/encoder: ngrams}, {/task: attribution}, _attributor, _outliers, _self_]
model:
  name: naive_bayes
  about: Naive Bayes on n-grams. Fast, and its errors differ from an SVM's.
  _target_: stylometry.attribution.naive_bayes.NaiveBayes
  needs: [sparse]
  smoothing: [200.0] # the Dirichlet prior's weight, in average texts; candidates are compared on held-out texts
  max_weight_count: 134217728 # beyond this many, the weights that differ least from the background are pruned
  space: # for search=
    - model.smoothing=[10],[50],[200],[1000]
    - encoder.characters=0,3,4,5
