# @package _global_
defaults:
  - override /dataset: pan11
about: Every DADT method on the PAN'11 test set.
source: Seroussi, Table 5.5
model: {chains: 4, burn_in: 1000, samples: 8, spacing: 100, start: random, inference_burn_in: 10, inference_sweeps: 10}
jobs:
  - overrides: [model=majority]
    published: {accuracy: 7.15}
  - overrides: [model=token_svm, model.balance=null, model.drop_duplicates=false]
    published: {accuracy: 53.31}
  - overrides: [model=dadt, model.methods=all, model.balance_classes=false]
    published: {accuracy/p: 59.38, accuracy/svm: 39.69, accuracy/hd: 0.15, accuracy/ha: 38.23, accuracy/hda: 25.23}
