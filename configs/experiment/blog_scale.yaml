# @package _global_
defaults:
  - override /dataset: blog
about: The ensemble on the Blog Authorship Corpus, on one fold of ten.
source: Seroussi, Table 5.7, the best accuracy in each of its two blog columns
task: {max_folds: 1}
jobs:
  - overrides: [model=ensemble, dataset.top_authors=1000]
    published: {accuracy: 43.65}
  - overrides: [model=ensemble]
    published: {accuracy: 27.63}
