# @package _global_
defaults: [_factorisation, _self_]
model:
  name: mf
  about: Biased matrix factorisation, trained by stochastic gradient descent.
  _target_: recsys.ratings.mf.MF
  space: # for search=
    - model.factors=tag(log,int(interval(2,100)))
    - model.learning_rate=tag(log,interval(0.002,0.03))
