# @package _global_
defaults: [{/encoder: none}, {/task: ranking}, _self_]
model:
  name: ease
  about: EASE. A dense item-to-item ridge regression, and a strong baseline for small catalogues.
  _target_: recsys.ranking.ease.EASE
  penalty: null # selected on held-out training rows
  penalty_search: # doubles or halves the penalty while nDCG rises
    initial: 256.0
    minimum: 2.0
    maximum: 65536.0
    max_users: 10000
    max_items: 4096 # the most popular
    k: 100 # the cutoff of nDCG
  space: # for search=
    - model.penalty=tag(log,interval(5,5000))
