# @package _global_
defaults: [{/encoder: minilm}, {/task: identification}, _self_]
model:
  name: kdgea
  about: K-DGEA. An author's mean is a random walk, smoothed by a Kalman filter and fitted by EM.
  _target_: dgea.kalman.model.KDGEA
  needs: [vectors]
  variance_floor: 1.0e-4 # as a fraction of the data's mean variance
  scoring: cosine # as the paper does; or likelihood, under the Gaussian forecast for the next period
  iterations: 100 # of EM, at most
  tolerance: 1.0e-6 # stop when an iteration changes the log-likelihood by less, per document and dimension
  variance_prior: true # shrink each author's variances toward the population's; false is the paper's estimator
  check_interval: 20 # iterations between convergence checks
  initial_drift_fraction: 0.1 # of the author's variance, without variance_prior
  space: # for search=
    - model.iterations=tag(log,int(interval(5,200)))
    - model.variance_floor=tag(log,interval(1e-5,0.1))
    - model.scoring=cosine,likelihood
