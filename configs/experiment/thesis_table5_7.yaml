# @package _global_
defaults:
  - override /dataset: imdb62
about: Attribution on IMDb62.
source: Seroussi, Table 5.7, on IMDb62 with its message-board posts
model: {chains: 4, burn_in: 1000, samples: 8, spacing: 100, start: random, inference_burn_in: 10, inference_sweeps: 10}
jobs:
  - overrides: [model=majority]
    published: {accuracy: 7.37}
  - overrides: [model=token_svm, model.balance=null, model.drop_duplicates=false, encoder.layout=true]
    published: {accuracy: 92.52}
  - overrides: [model=at, model.author_topics=200, encoder.layout=true]
    published: {accuracy: 89.62}
  - overrides: [model=dadt, model.doc_topics=50, model.author_topics=150, encoder.layout=true]
    published: {accuracy: 91.79}
