# @package _global_
defaults:
  - override /dataset: pan11
about: Stopwords kept, dropped and alone, on the PAN'11 test set.
source: Seroussi, Table 5.6
model: {chains: 4, burn_in: 1000, samples: 8, spacing: 100, start: random, inference_burn_in: 10, inference_sweeps: 10}
jobs:
  - overrides: [model=token_svm, model.balance=null, model.drop_duplicates=false, encoder.stopwords=keep]
    published: {accuracy: 53.31}
  - overrides: [model=token_svm, model.balance=null, model.drop_duplicates=false, encoder.stopwords=drop]
    published: {accuracy: 46.46}
  - overrides: [model=token_svm, model.balance=null, model.drop_duplicates=false, encoder.stopwords=only]
    published: {accuracy: 28.38}
  - overrides: [model=dadt, encoder.stopwords=keep]
    published: {accuracy: 59.38}
  - overrides: [model=dadt, encoder.stopwords=drop]
    published: {accuracy: 54.69}
  - overrides: [model=dadt, encoder.stopwords=only]
    published: {accuracy: 18.54}
