# @package _global_
defaults:
  - override /dataset: s2g
  - override /encoder: distiluse
  - override /task: variance
about: What the learned variances go with, on S2G.
source: Gourru et al., Table 7, on S2G with USE
task: {protocol: published}
jobs:
  - overrides: [model=kdgea, model.variance_prior=false]
    published: {r_empirical_variance/variance: 0.85, r_labels/variance: 0.14, r_labels_per_period/variance: 0.21, r_next_labels/variance: 0.18, r_texts_per_period/variance: 0.29, r_texts/variance: 0.27, r_empirical_variance/drift: 0.12, r_labels/drift: -0.37, r_labels_per_period/drift: -0.75, r_next_labels/drift: -0.45, r_texts_per_period/drift: -0.81, r_texts/drift: -0.56}
  - overrides: [model=rdgea, model.loss=likelihood]
    published: {r_empirical_variance/variance: 0.41, r_labels/variance: -0.13, r_labels_per_period/variance: -0.22, r_next_labels/variance: -0.15, r_texts_per_period/variance: -0.13, r_texts/variance: -0.14}
