# @package _global_
defaults: [{/encoder: none}, {/task: ranking}, _self_]
model:
  name: popular
  about: The items with the most users, excluding those that the user has interacted with.
  _target_: recsys.ranking.popular.Popular
