# @package _global_
defaults:
  - override /dataset: blog
about: DADT-P on one fold of the 1,000 most prolific bloggers, with 70 sweeps where the thesis has 1,000.
source: Seroussi, Table 5.7, over ten folds
dataset: {top_authors: 1000}
task: {max_folds: 1}
model: {chains: 4, burn_in: 55, samples: 2, spacing: 15, start: apart, averaging: log_posterior}
jobs:
  - overrides: [model=dadt, model.doc_topics=50, model.author_topics=350]
    published: {accuracy: 43.65}
