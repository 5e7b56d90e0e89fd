# @package _global_
defaults:
  - override /dataset: s2g
  - override /model: rdgea
  - override /task: classification
  - override /encoder: sbert
about: R-DGEA's alternative variances on S2G, for classification.
source: Gourru et al., Table 11, on S2G with SBERT
task: {protocol: published}
model: {loss: likelihood}
jobs:
  - overrides: [model.variance=mean]
    published: {micro_f1: 36.4}
  - overrides: [model.variance=lstm]
    published: {micro_f1: 30.3}
  - overrides: [model.variance=single]
    published: {micro_f1: 31.8}
  - overrides: [model.variance=mlp]
    published: {micro_f1: 33.7}
