# @package _global_
defaults: [{/encoder: minilm}, {/task: identification}, _self_]
model:
  name: average
  about: The mean of all an author's texts, whatever their period.
  _target_: dgea.baselines.empirical.Average
  needs: [vectors]
  variance_floor: 1.0e-4 # as a fraction of the data's mean variance
  scoring: cosine # as the paper does; or likelihood, under the Gaussian forecast for the next period
  variance_prior: true # shrink each author's variances toward the population's; false is the paper's estimator
  space: # for search=
    - model.scoring=cosine,likelihood
