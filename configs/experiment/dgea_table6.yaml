# @package _global_
defaults:
  - override /dataset: s2g
  - override /task: classification
about: Author classification on S2G, with the paper's baselines.
source: Gourru et al., Table 6, on S2G at 50%, with SBERT for DGEA
task: {protocol: published}
jobs:
  - overrides: [model=at, model.author_topics=229]
    published: {micro_f1: 33.5}
  - overrides: [model=aut2vec]
    published: {micro_f1: 24.6}
  - overrides: [model=usr2vec]
    published: {micro_f1: 36.9}
  - overrides: [model=dar, model.negative_count=null]
    published: {micro_f1/static: 40.4, micro_f1/dynamic: 33.2, micro_f1/concat: 39.8}
  - overrides: [model=ndgea, encoder=sbert]
    published: {micro_f1: 27.5}
  - overrides: [model=kdgea, model.variance_prior=false, encoder=sbert]
    published: {micro_f1: 30.9}
  - overrides: [model=rdgea, model.loss=likelihood, encoder=sbert]
    published: {micro_f1: 33.7}
