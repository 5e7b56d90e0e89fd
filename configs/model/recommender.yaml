# @package _global_
defaults: [{/encoder: none}, {/task: ranking}, _low_rank, _tfidf, _sasrec, _self_]
model:
  name: recommender
  about: Ours. Two-stage top-N recommendation from interactions, their order and texts. Handles new users and new items.
  _target_: recsys.ranking.recommender.Recommender
  # A count of 0 or an empty list disables its component.
  features:
    rank: 128 # latent factors
    large_data_size: 5000000 # above this many interactions, the rank is halved and EASE fits a sample of users
    factor_bands: [8, 32, 128] # upper bounds of the ranges of factors that each give one score
    recent_rank: 32 # leading factors that also score the recency-weighted history
    recency_spans: [15.0, 3.0] # later items over which an item's weight falls by a factor of e
    trend_spans: [0.1, 0.02] # time constants of an item's trends, as fractions of all interactions
    ease_items: 4096 # the most popular items, which EASE covers
    ease_penalty: 100.0
    ease_dropout: 0.5 # added to an item's penalty per weighted interaction
    text_factors: true # also score catalogue items with the factors that their text predicts
    item_text_penalty: 5.0 # of the ridge regression from an item's text to its factors
    profile_penalty: 20.0 # of the ridge regression from a user's attributes and text to their factors
    profile_word_weight: 2.0 # of the user's text in that regression, relative to an attribute
    profile_max_users: 100000 # to which that regression is fitted
  neighbors: # item-item similarities
    cooccurrence_count: 64 # neighbours per item
    cooccurrence_damping: 0.6 # the exponent by which a popular neighbour is down-weighted
    cooccurrence_window: 1000 # entries counted on either side of an item in a history
    transition_count: 64 # neighbours per item by order in time
    transition_damping: 0.3
    transition_window: 30
    transition_span: 10.0 # the distance over which a pair's weight falls by a factor of e
    backward_weight: 0.3 # of a pair in reverse order
    max_users_per_item: 2000 # from which its neighbours are counted
    text_count: 50 # neighbours per item by TF-IDF cosine
    max_items_per_word: 200 # in the inverted index
    retrieval_count: 50 # neighbours per item, from all sources, that propose candidates
  order: # next-item features, fitted only if the order of a history predicts the validation items
    min_z_score: 3.0 # of the nDCG from a user's latest items over that from random ones
    test_span: 1.0 # the recency span of that test
    test_k: 20 # the length of its lists
    recency_spans: [0.7] # added to features.recency_spans
    transition_window: 6 # of a second matrix of transitions, over short distances
    transition_span: 1.5
    regression_spans: [1.5, 6.0] # of the ridge regressions from a decayed history to the next item
    regression_penalty: 60.0
    regression_items: 4096 # the most popular items, which they cover
    candidates: 40 # per user, from each regression, from SASRec, and from the latest items' neighbours
  sasrec: false # also train SASRec, under model.network and model.optimization, and rerank with its scores
  retrieval:
    factor_candidates: 80 # per user
    neighbor_candidates: 60
    text_candidates: 20
    popularity_weight: 0.01 # for a user with no history
    min_pool_size: 4096 # the most popular items, which are scored by latent factors
    pool_coverage: 0.98 # the fraction of the probe users' top items that this pool must contain
    probe_users: 256
    probe_items: 20
  reranker:
    hidden_units: 8
    penalty: 10.0 # the precision of the Gaussian prior on the weights
    prior_weight: 0.15 # the prior mean of each score's linear weight
    intercept_scale: 0.1 # weakens the prior on the output intercept
    initial_std: 0.2 # of the hidden units' weights
    max_iterations: 60 # of L-BFGS
  validation: # the held-out training rows to which the reranker is fitted
    folds: 5 # one part in this many is held out, where the task's own split does not apply
    max_users: 12000
    max_users_without_text: 300 # for the new-item split, if items have no text
    new_user_fraction: 0.1 # of the held-out users, who are treated as new
    new_user_items: 5 # the most interactions that such a user reveals
    random_negatives: 8 # added to each user's candidates
    max_negatives: 200000 # sampled pairs
    max_weighted_items: 10 # a user's weight is 1 / sqrt(held-out items), with the count capped at this
    refit_fraction: 0.02 # the features are refitted to all rows if more than this fraction was held out
