# @package _global_
defaults: [_inferrers, _self_]
model:
  name: simu
  about: SIMU. One polarity inferrer for all users.
  _target_: recsys.polarity.baselines.SIMU
  space: # for search=
    - model.cost=tag(log,interval(0.1,10))
    - model.inferrer=svr,ridge
