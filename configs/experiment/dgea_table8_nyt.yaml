# @package _global_
defaults:
  - override /dataset: nyt
  - override /model: rdgea
  - override /task: identification
  - override /encoder: sbert
about: R-DGEA's alternative variances on NYT, for identification.
source: Gourru et al., Table 8, on NYT with SBERT
task: {protocol: published}
model: {loss: likelihood}
jobs:
  - overrides: [model.variance=mean]
    published: {coverage_error: 17.6}
  - overrides: [model.variance=lstm]
    published: {coverage_error: 32.3}
  - overrides: [model.variance=single]
    published: {coverage_error: 17.6}
  - overrides: [model.variance=mlp]
    published: {coverage_error: 17.8}
