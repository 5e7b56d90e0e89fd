# @package _global_
defaults: [_factorisation, _self_]
model:
  name: item_bias
  about: A non-personalised baseline. The global mean plus the item biases of mf.
  _target_: recsys.ratings.mf.ItemBias
  implicit_rank: 0 # items are recommended by popularity and bias alone
  space: # for search=
    - model.factors=tag(log,int(interval(2,100)))
    - model.learning_rate=tag(log,interval(0.002,0.03))
