# @package _global_
defaults: [{/encoder: lsa}, {/task: attribution}, _self_]
model:
  name: mlp
  about: A two-layer network from a text's vector to its author.
  _target_: mlp.MLP
  needs: [vectors]
  width: 128
  epochs: 30
  learning_rate: 0.01
