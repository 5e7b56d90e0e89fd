# @package _global_
defaults: [{/encoder: word_ngrams}, {/task: polarity}, _self_]
model:
  name: personal_ridge
  about: One shared polarity model, with a correction for each user's scale and words.
  _target_: recsys.polarity.personal_ridge.PersonalRidge
  needs: ["sparse|vectors"]
  # Selected by cross-validation, and relative to the texts' mean squared norm.
  penalties: [0.3, 1.0, 3.0]
  personal_penalties: [0.3, 1.5, 6.0]
  min_texts: 10 # from which a user gets personal weights
  folds: 4
  indicator_scale: 0.5 # of a user's indicator feature, relative to the norm of a text
  level_prior: 3.0 # the pseudo-count that shrinks a user's mean when the shared penalty is selected
  tolerance: 0.03 # of the dual solver
  curves: # each user's piecewise linear map from score to rating
    knots: [0.001, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999] # quantiles of the scores
    texts_per_knot: 100 # with fewer, the curves are straight lines
    iterations: 15 # of EM
    pseudo_users: 2.0 # pseudo-observations of the initial covariance
    level_variance: 0.1
    slope_variance: 0.05
    knot_variance: 0.01
  space: # for search=
    - encoder.words=1,2,3
    - model.min_texts=tag(log,int(interval(2,100)))
