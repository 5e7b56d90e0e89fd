# @package _global_
defaults:
  - override /dataset: synthetic
  - override /task: topics
about: Each model's four topics on the synthetic data set, less its held-out fold.
source: Seroussi, Tables 4.5 to 4.8, which list word assignments
model: {chains: 1, burn_in: 1000, samples: 1}
jobs:
  - overrides: [model=lda, model.doc_topics=4]
    published: {}
  - overrides: [model=at, model.author_topics=4]
    published: {}
  - overrides: [model=atfa, model.author_topics=4]
    published: {}
  - overrides: [model=dadt, model.doc_topics=2, model.author_topics=2, model.author_share=0.2]
    published: {}
