# @package _global_
defaults:
  - override /dataset: s2g
  - override /model: rdgea
  - override /task: identification
  - override /encoder: sbert
about: R-DGEA's alternative variances on S2G, for identification.
source: Gourru et al., Table 8, on S2G with SBERT
task: {protocol: published}
model: {loss: likelihood}
jobs:
  - overrides: [model.variance=mean]
    published: {coverage_error: 26.6}
  - overrides: [model.variance=lstm]
    published: {coverage_error: 47.6}
  - overrides: [model.variance=single]
    published: {coverage_error: 26.9}
  - overrides: [model.variance=mlp]
    published: {coverage_error: 26.9}
