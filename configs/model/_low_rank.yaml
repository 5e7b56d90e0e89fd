# No package line, so that these parameters follow a model when it is nested in another.
model:
  low_rank: # the truncated SVD of the interaction matrix
    count_offset: 3.0 # added to each item's number of users
    damping: 0.35 # the exponent by which popular items are down-weighted
    half_weight_dimension: 8 # the dimension that the spectral filter halves
    svd_passes: 6
    svd_sample_size: 2000000 # interactions used by all passes but the last two
