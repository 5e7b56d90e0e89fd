# @package _global_
defaults:
  - override /dataset: s2g
  - override /model: rdgea
  - override /task: link_prediction
  - override /encoder: sbert
about: R-DGEA's alternative variances on S2G, for link prediction.
source: Gourru et al., Table 9, on S2G with SBERT
task: {protocol: published}
model: {loss: likelihood}
jobs:
  - overrides: [model.variance=mean]
    published: {coverage_error: 22.55}
  - overrides: [model.variance=lstm]
    published: {coverage_error: 29.24}
  - overrides: [model.variance=single]
    published: {coverage_error: 22.75}
  - overrides: [model.variance=mlp]
    published: {coverage_error: 22.67}
