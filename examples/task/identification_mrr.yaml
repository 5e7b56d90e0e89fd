defaults: [identification, _self_]
metrics:
  mrr: {_target_: reciprocal_rank.reciprocal_rank, higher_is_better: true}
