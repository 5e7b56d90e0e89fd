# @package _global_
defaults: [{/encoder: none}, {/task: rating}, _rating_lists, _tfidf, _with_attributes, _self_]
model:
  name: bayes_mfua
  about: Bayesian factorisation with priors from attributes, implicit feedback and item text. Gives intervals, and handles new users without retraining.
  _target_: recsys.ratings.bayes_mfua.BayesMFUA
  needs: []
  factors: 24
  implicit_rank: 96 # latent factors of who rated what
  iterations: 30
  interval: 0.9 # the probability between low and high
  attribute_penalty: null # selected on training users who are held out as new
  attribute_penalties: [1000000, 3000, 1000, 300, 100, 30, 10, 3, 1] # the candidates
  max_regression_users: 50000 # to which the attribute weights are fitted
  variational:
    initial_variance: 0.1 # of every bias and factor
    feature_penalty: 1.0 # on the weights of the prior means
    pseudo_count: 1.0 # pseudo-observations of the initial variance
    warmup_iterations: 4 # before the prior covariances are learned
  implicit_prior:
    half_weight_ratings: 12.0 # at which a user's cold-start and warm priors have equal weight
    weight_levels: 16 # steps to which that weight is rounded
    count_offset: 10.0 # implicit factors are divided by sqrt(ratings + this)
    count_feature_std: 0.3 # of each count feature; the implicit factors total 1
    rows_per_feature: 20 # limits the implicit factors on small data
    rater_shrinkage: 20.0 # raters at which an item's mean rater offset gets half of its weight
    rater_weight: 0.75 # of those offsets in the cold-start prior
  item_text:
    components: 32 # LSA components in an item's prior
    items_per_component: 20 # limits them on small data
    penalty: 5.0 # of the ridge regression from a description to a new item's parameters
    half_weight_ratings: 10.0 # at which an item has half of the full weight in that regression
  space: # for search=
    - model.factors=tag(log,int(interval(2,50)))
