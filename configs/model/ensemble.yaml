# @package _global_
# Choose members with style= and first= to fourth=, and set their parameters as in third.model.chains=1.
defaults:
  - /encoder: text
  - /task: attribution
  - /model@style: style_ridge
  - /model@first: ngram_svm
  - /model@second: naive_bayes
  - /model@third: null
  - /model@fourth: null
  - _attributor
  - _outliers
  - _self_
model:
  name: ensemble
  about: A calibrated sum of other models' author scores, weighted on held-out training files.
  _target_: stylometry.attribution.ensemble.Ensemble
  members:
    style: ${oc.select:...style,null} # the prior on the weights favours this member
    first: ${oc.select:...first,null}
    second: ${oc.select:...second,null}
    third: ${oc.select:...third,null}
    fourth: ${oc.select:...fourth,null}
  pieces: true # long texts are learned and scored in chunks
  layout: ${oc.select:encoder.layout,false} # which the members' encoders follow
  balance: 0.5 # learn an offset per training text, with classes weighted by size to the minus this power; null for none
  chunk_length: 5500 # characters without layout: about 1,000 words
  max_style_chunk_count: 4096 # beyond this many chunks, style takes part only if there are few, long files
  max_network_fold_count: 2 # the default of calibration.max_fold_count if a member trains a neural network
  evidence_depth: 20 # each member supplies this many times the requested number of features
  space: # for search=
    - first.model.costs=[0.3],[1],[3]
    - second.model.smoothing=[10],[50],[200],[1000]
