# @package _global_
defaults: [_inferrers, _self_]
model:
  name: sisu
  about: SISU. Each user's own polarity inferrer.
  _target_: recsys.polarity.baselines.SISU
  min_texts: 5 # a user with fewer rated texts gets the fallback
  fallback: simu # or mean
  fallback_texts: 20000 # at most, for simu to train on
  space: # for search=
    - model.cost=tag(log,interval(0.1,10))
    - model.inferrer=svr,ridge
