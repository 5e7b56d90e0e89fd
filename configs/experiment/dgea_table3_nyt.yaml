# @package _global_
defaults:
  - override /dataset: nyt
  - override /task: identification
  - override /encoder: sbert
about: Author identification on NYT.
source: Gourru et al., Table 3, on NYT with SBERT
task: {protocol: published}
jobs:
  - overrides: [model=average]
    published: {coverage_error: 19.07}
  - overrides: [model=ndgea]
    published: {coverage_error: 22.72}
  - overrides: [model=kdgea, model.variance_prior=false]
    published: {coverage_error: 17.54}
  - overrides: [model=rdgea, model.loss=likelihood]
    published: {coverage_error: 17.83}
