# @package _global_
defaults:
  - override /dataset: pan11
about: AT-P, AT-H and AT-SVM on the PAN'11 validation set, by number of topics.
source: Seroussi, Figure 5.5, whose values are not tabulated
task: {part: validation}
model: {chains: 4, burn_in: 1000, samples: 8, spacing: 100, balance_classes: false, methods: [p, h, svm]}
jobs:
  - overrides: [model=at, model.author_topics=25]
    published: {}
  - overrides: [model=at, model.author_topics=100]
    published: {}
  - overrides: [model=at, model.author_topics=400]
    published: {}
