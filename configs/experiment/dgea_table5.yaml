# @package _global_
defaults:
  - override /dataset: nyt
  - override /task: classification
about: Author classification on NYT, with the paper's baselines.
source: Gourru et al., Table 5, on NYT at 50%, with SBERT for DGEA
task: {protocol: published}
jobs:
  - overrides: [model=at, model.author_topics=201]
    published: {micro_f1: 34.4}
  - overrides: [model=aut2vec]
    published: {micro_f1: 34.5}
  - overrides: [model=usr2vec]
    published: {micro_f1: 43.8}
  - overrides: [model=dar, model.negative_count=null, model.mlp_layers=2]
    published: {micro_f1/static: 43.3, micro_f1/dynamic: 27.1, micro_f1/concat: 44.1}
  - overrides: [model=ndgea, encoder=sbert]
    published: {micro_f1: 36.5}
  - overrides: [model=kdgea, model.variance_prior=false, encoder=sbert]
    published: {micro_f1: 44.8}
  - overrides: [model=rdgea, model.loss=likelihood, encoder=sbert]
    published: {micro_f1: 49.5}
