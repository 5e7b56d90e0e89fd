# @package _global_
defaults: [{/encoder: ngrams}, {/task: attribution}, _attributor, _outliers, _svm, _self_]
model:
  name: ngram_svm
  about: A linear SVM on word and character n-grams, with calibrated probabilities.
  _target_: stylometry.attribution.svm.NgramSVM
  needs: [sparse]
  costs: [1.0] # candidates for C, compared on held-out training texts
  negative_sampling:
    class_count: 192 # beyond this many authors, each is trained against a sample of the others' texts
    max_shared_row_count: 4000 # the size of the random part of that sample, at most
    weight_fraction: 0.15 # of the weights, the largest, that is then stored
    max_feature_class_count: 100 # hard negatives are found by the features that at most this many authors use
    size_penalty: 0.1 # the intercept is lowered by this times the log of the author's number of texts
  space: # for search=
    - model.costs=[0.3],[1],[3]
    - encoder.words=1,2,3
    - encoder.characters=0,3,4,5
    - encoder.shapes=0,4,6
