# @package _global_
defaults: [{/encoder: none}, {/task: ranking}, _self_]
model:
  name: itemknn
  about: ItemKNN. The items most similar, by cosine over users, to those in the user's history.
  _target_: recsys.ranking.itemknn.ItemKNN
  neighbors: 100 # per item
  shrinkage: 10.0 # added to each item's number of users
  recency_spans: [null, 15.0, 3.0, 1.0] # later items over which a weight falls by a factor of e; selected on held-out rows
  validation_users: 5000
  validation_k: 50 # the cutoff of the nDCG that selects the span
  space: # for search=
    - model.neighbors=tag(log,int(interval(10,1000)))
    - model.shrinkage=interval(0,100)
