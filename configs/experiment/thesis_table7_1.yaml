# @package _global_
defaults:
  - override /dataset: movielens
  - override /task: rating
about: New users of MovieLens 1M, with demographics.
source: Seroussi, Table 7.1
jobs:
  - overrides: [model=item_bias, model.batch_size=1, task.given=0]
    published: {rmse: 0.981}
  - overrides: [model=mfua, model.batch_size=1, task.given=0]
    published: {rmse: 0.976}
  - overrides: [model=item_bias, model.batch_size=1, task.given=1]
    published: {rmse: 0.981}
  - overrides: [model=mf, model.batch_size=1, model.start=uniform, task.given=1]
    published: {rmse: 1.372}
  - overrides: [model=mfua, model.batch_size=1, task.given=1]
    published: {rmse: 0.976}
