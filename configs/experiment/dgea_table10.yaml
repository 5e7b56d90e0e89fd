# @package _global_
defaults:
  - override /dataset: nyt
  - override /model: rdgea
  - override /task: classification
  - override /encoder: sbert
about: R-DGEA's alternative variances on NYT, for classification.
source: Gourru et al., Table 10, on NYT at 50%, with SBERT
task: {protocol: published}
model: {loss: likelihood}
jobs:
  - overrides: [model.variance=mean]
    published: {micro_f1: 48.1}
  - overrides: [model.variance=lstm]
    published: {micro_f1: 42.0}
  - overrides: [model.variance=single]
    published: {micro_f1: 48.0}
  - overrides: [model.variance=mlp]
    published: {micro_f1: 49.5}
