# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _attributor, _outliers, _svm, _self_]
model:
  name: token_svm
  about: The thesis's baseline, a linear SVM on token frequencies.
  _target_: stylometry.attribution.svm.TokenSVM
  needs: [tokens]
  costs: [0.1, 1.0, 10.0] # candidates for C, compared on held-out training texts
  space: # for search=
    - model.costs=[0.01],[0.1],[1],[10]
    - encoder.min_count=1,2,5
