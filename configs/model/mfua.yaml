# @package _global_
defaults: [_factorisation, _with_attributes, _self_]
model:
  name: mfua
  about: MFUA. Matrix factorisation that predicts new users' ratings from their demographics or texts.
  _target_: recsys.ratings.mfua.MFUA
  # With null, each is selected on training users who are held out as new.
  switch: null # users with fewer ratings are predicted from their attributes
  attribute_penalty: null
  attribute_bias_penalty: null
  attribute_solver: exact # the minimum that Algorithm 7.2 approaches; or sgd, the algorithm itself
  selection:
    default_switch: 10 # wins ties
    bias_penalty: 0.1 # as the thesis tuned it on MovieLens
    factor_penalty: 0.01
    multipliers: [10000, 100, 10, 3, 1, 0.3, 0.1, 0.01] # candidate multiples of both penalties
    min_users: 2000 # with fewer, the conservative multiplier is kept unless another is significantly better
    conservative_multiplier: 100.0
    min_z_score: 3.0
  space: # for search=
    - model.factors=tag(log,int(interval(2,100)))
    - model.learning_rate=tag(log,interval(0.002,0.03))
