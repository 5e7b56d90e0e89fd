# @package _global_
defaults: [{/encoder: text}, {/task: clustering}, _self_]
model:
  name: author_clustering
  about: Groups texts by author and estimates how many there are. It needs no labels, and learns from labelled problems.
  _target_: stylometry.clustering.model.AuthorClustering
  needs: [text]
  author_count: null # the number of clusters; null estimates it
  threshold: 0.3 # clusters are merged down to this mean same-author probability
  threshold_factors: [0.7, 0.8, 0.9, 1.0, 1.1, 1.2] # of it, compared on labelled problems
  single_author_threshold: 0.4 # above this probability of a single author, all texts form one cluster
  prior_precision: 1.0 # holds the weights below to their defaults when labelled problems update them
  max_text_count: 5000 # per problem; memory grows with its square
  features:
    characters: 5 # the longest n-gram of each kind
    shapes: 5
    words: 1
    delta_word_count: 500 # the common tokens of Cosine Delta
    dispersion_word_count: 150 # the common tokens that test for a single author
    max_dispersion_length: 12000 # tokens per text on average, to which longer texts are thinned for that test
  # Logistic weights, from scripts/fit_clustering_defaults.py.
  pair_weights:
    characters_raw: -0.31
    characters_centred: 0.56
    characters_shared: 0.13
    shapes_raw: 0.08
    shapes_centred: 0.40
    shapes_shared: 0.44
    words_raw: 0.28
    words_centred: -0.12
    words_shared: 0.02
    delta_raw: 0.07
    delta_centred: 0.19
    delta_shared: 0.48
    log_length: 0.09
    similarity_by_length: 0.12
    log_count: -0.60
    intercept: 0.61
    skewness: 0.06
    log_dispersion: -1.65
    similarity_by_dispersion: 0.44
  single_author_weights:
    log_dispersion: -11.44
    log_length: 1.6
    log_count: -2.96
    intercept: 11.27
  space: # for search=
    - model.threshold=interval(0.15,0.5)
