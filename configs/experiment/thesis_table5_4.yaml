# @package _global_
defaults:
  - override /dataset: pan11
  - override /model: dadt
about: DADT's settings on the PAN'11 validation set.
source: Seroussi, Table 5.4
task: {part: validation}
model: {chains: 4, burn_in: 1000, samples: 8, spacing: 100, start: random, inference_burn_in: 10, inference_sweeps: 10}
jobs:
  - overrides: [model.doc_delta=1, model.author_delta=1, model.epsilon=0]
    published: {accuracy: 48.53}
  - overrides: [model.epsilon=0]
    published: {accuracy: 53.4}
  - overrides: [model.doc_topics=10, model.author_topics=90]
    published: {accuracy: 54.86}
  - overrides: [model.doc_topics=50, model.author_topics=50]
    published: {accuracy: 50.31}
  - overrides: [model.doc_topics=90, model.author_topics=10]
    published: {accuracy: 30.48}
