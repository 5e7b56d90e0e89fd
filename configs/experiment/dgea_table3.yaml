# @package _global_
defaults:
  - override /dataset: s2g
  - override /task: identification
  - override /encoder: sbert
about: Author identification on S2G.
source: Gourru et al., Table 3, on S2G with SBERT
task: {protocol: published}
jobs:
  - overrides: [model=average]
    published: {coverage_error: 26.98}
  - overrides: [model=ndgea]
    published: {coverage_error: 28.93}
  - overrides: [model=kdgea, model.variance_prior=false]
    published: {coverage_error: 26.35}
  - overrides: [model=rdgea, model.loss=likelihood]
    published: {coverage_error: 26.89}
