# @package _global_
defaults:
  - override /dataset: s2g
  - override /encoder: distiluse
  - override /task: drift
about: Do S2G's authors move at all?
source: Gourru et al., Table 2, on S2G
task: {protocol: published}
jobs:
  - overrides: [model=average]
    published: {cosine_previous: 0.233, cosine_second_previous: 0.228, cosine_first: 0.201, micro_f1_previous: 4.74, micro_f1_second_previous: 3.13, micro_f1_first: 0.87}
