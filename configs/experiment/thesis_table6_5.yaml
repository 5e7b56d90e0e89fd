# @package _global_
defaults:
  - override /dataset: imdb62
  - override /task: polarity
about: Polarity inference on IMDb62, with equal weights.
source: Seroussi, Table 6.5
jobs:
  - overrides: [model=sisu, task.given=5]
    published: {rmse: 2.197}
  - overrides: [model=sisu, task.given=100]
    published: {rmse: 1.795}
  - overrides: [model=sisu, task.given=900]
    published: {rmse: 1.568}
  - overrides: [model=mimu, model.variant=wna, task.given=5]
    published: {rmse: 1.93}
  - overrides: [model=mimu, model.variant=wna, task.given=100]
    published: {rmse: 1.924}
  - overrides: [model=mimu, model.variant=wna, task.given=900]
    published: {rmse: 1.915}
  - overrides: [model=mimu, model.variant=tui_mean_deviation, task.given=5]
    published: {rmse: 1.97}
  - overrides: [model=mimu, model.variant=tui_mean_deviation, task.given=100]
    published: {rmse: 1.652}
  - overrides: [model=mimu, model.variant=tui_mean_deviation, task.given=900]
    published: {rmse: 1.568}
  - overrides: [model=mimu, model.variant=tui_dynamic_weight, task.given=5]
    published: {rmse: 1.934}
  - overrides: [model=mimu, model.variant=tui_dynamic_weight, task.given=100]
    published: {rmse: 1.739}
  - overrides: [model=mimu, model.variant=tui_dynamic_weight, task.given=900]
    published: {rmse: 1.53}
