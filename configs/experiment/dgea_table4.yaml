# @package _global_
defaults:
  - override /dataset: s2g
  - override /task: link_prediction
about: Link prediction on S2G, with the paper's baselines.
source: Gourru et al., Table 4, on S2G, with SBERT for DGEA
task: {protocol: published}
jobs:
  - overrides: [model=at, model.author_topics=229]
    published: {coverage_error: 40.78}
  - overrides: [model=aut2vec]
    published: {coverage_error: 30.36}
  - overrides: [model=usr2vec]
    published: {coverage_error: 23.22}
  - overrides: [model=dar, model.negative_count=null]
    published: {coverage_error/static: 21.49, coverage_error/dynamic: 42.25, coverage_error/concat: 33.17}
  - overrides: [model=ndgea, encoder=sbert]
    published: {coverage_error: 31.39}
  - overrides: [model=kdgea, model.variance_prior=false, encoder=sbert]
    published: {coverage_error: 24.91}
  - overrides: [model=rdgea, model.loss=likelihood, encoder=sbert]
    published: {coverage_error: 22.67}
