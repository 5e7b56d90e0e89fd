# @package _global_
defaults:
  - override /dataset: imdb62
  - override /task: polarity
about: SIMU on a fraction of IMDb62's training texts.
source: Seroussi, Table 6.3
task: {given: 0}
jobs:
  - overrides: [model=simu, model.text_share=0.005]
    published: {rmse: 2.101}
  - overrides: [model=simu, model.text_share=0.01]
    published: {rmse: 2.088}
  - overrides: [model=simu, model.text_share=0.025]
    published: {rmse: 2.091}
  - overrides: [model=simu, model.text_share=0.05]
    published: {rmse: 2.124}
  - overrides: [model=simu, model.text_share=0.1]
    published: {rmse: 2.174}
  - overrides: [model=simu, model.text_share=0.2]
    published: {rmse: 2.261}
  - overrides: [model=simu, model.text_share=0.3]
    published: {rmse: 2.317}
