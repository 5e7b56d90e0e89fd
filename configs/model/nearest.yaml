# @package _global_
defaults: [{/encoder: minilm}, {/task: matching}, _self_]
model:
  name: nearest
  about: The mean cosine of a text to an author's nearest texts. The standard affinity of reviewer matching.
  _target_: dgea.baselines.nearest.Nearest
  needs: [vectors]
  neighbours: 3 # nearest texts per author
  space: # for search=
    - model.neighbours=1,2,3,5,10
