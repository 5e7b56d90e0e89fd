# @package _global_
defaults:
  - override /dataset: nyt
  - override /encoder: distiluse
  - override /task: variance
about: Correlates of the learned variances, on NYT.
source: Gourru et al., Table 7, on NYT with USE
task: {protocol: published}
jobs:
  - overrides: [model=kdgea, model.variance_prior=false]
    published: {r_empirical_variance/variance: 0.86, r_labels/variance: 0.15, r_labels_per_period/variance: 0.18, r_next_labels/variance: 0.06, r_texts_per_period/variance: 0.02, r_texts/variance: 0.09, r_empirical_variance/drift: 0.09, r_labels/drift: 0.17, r_labels_per_period/drift: -0.12, r_next_labels/drift: -0.03, r_texts_per_period/drift: -0.72, r_texts/drift: -0.5}
  - overrides: [model=rdgea, model.loss=likelihood]
    published: {r_empirical_variance/variance: 0.2, r_labels/variance: -0.01, r_labels_per_period/variance: 0.01, r_next_labels/variance: -0.01, r_texts_per_period/variance: -0.04, r_texts/variance: -0.1}
