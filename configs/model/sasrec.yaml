# @package _global_
defaults: [{/encoder: none}, {/task: ranking}, _sasrec, _self_]
model:
  name: sasrec
  about: SASRec. A causal transformer that predicts the next item. With an encoder, item embeddings start from their text.
  _target_: recsys.ranking.next_item.sasrec.SASRecModel
  space: # for search=
    - model.network.dropout=interval(0,0.6)
    - model.optimization.learning_rate=tag(log,interval(0.0005,0.01))
