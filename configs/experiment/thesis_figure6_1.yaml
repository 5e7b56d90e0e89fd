# @package _global_
defaults:
  - override /dataset: imdb62
  - override /task: polarity
about: SISU's three inferrers on IMDb62 at Given100.
source: Seroussi, Figure 6.1; the SVR value is from Table 6.5
task: {given: 100}
jobs:
  - overrides: [model=sisu, model.inferrer=svr]
    published: {rmse: 1.795}
  - overrides: [model=sisu, model.inferrer=svm_ovo]
    published: {}
  - overrides: [model=sisu, model.inferrer=svm_ova]
    published: {}
