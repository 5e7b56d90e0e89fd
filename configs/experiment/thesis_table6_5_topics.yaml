# @package _global_
defaults:
  - override /dataset: imdb62
  - override /task: polarity
about: MIMU-TUI on IMDb62 at Given100, with topical similarities.
source: Seroussi, Table 6.5
task: {given: 100}
jobs:
  - overrides: [model=mimu, model.variant=tui_mean_deviation, similarity=at]
    published: {rmse: 1.621}
  - overrides: [model=mimu, model.variant=tui_mean_deviation, similarity=dadt]
    published: {rmse: 1.62}
  - overrides: [model=mimu, model.variant=tui_dynamic_weight, similarity=at]
    published: {rmse: 1.703}
  - overrides: [model=mimu, model.variant=tui_dynamic_weight, similarity=dadt]
    published: {rmse: 1.705}
