# No package line, so that these parameters follow a model when it is nested in another.
defaults: [_low_rank, _self_]
model:
  list_by: chance # the probability of an interaction with a high rating; or rating, which favours rare items
  implicit_rank: 32 # latent factors of who rated what
  listing: # for list_by=chance
    shrinkage_count: 5.0 # ratings at which an item's bias and factors get half of their weight
    popularity_weight: 0.05 # beside the user's latent-factor score
