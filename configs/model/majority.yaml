# @package _global_
defaults: [{/encoder: none}, {/task: attribution}, _self_]
model:
  name: majority
  about: Always predicts the author with the most training texts.
  _target_: stylometry.attribution.majority.Majority
