# No package line, so that these parameters follow a model when it is nested in another.
model:
  outliers: # detects texts that are far from every author
    token_count: 50 # the most frequent tokens that are compared
    chunk_length: 5500 # characters in the shortest training passages
    prior_file_count: 3 # the weight of the three priors below, in files
    prior_variance: 3.0e-4 # of a token's square-root rate between an author's files
    prior_deviation: 0.35 # of the log distance
    prior_correlation: 0.01 # of two words of a text being frequent words
    distance_offset: 0.05 # added to a distance before its logarithm
    foreign_odds: 0.02 # the prior odds of another language or a table of numbers
    foreign_coverage: 0.2 # a foreign text's fraction of frequent words, relative to the author's
    foreign_correlation: 0.05 # the minimum correlation in foreign texts
    foreign_z: 7.0 # the z-score at which a text is as likely foreign as not
    z_slope: 2.0 # log-odds per unit of z around a threshold
    short_quantile: 0.05 # of the training lengths; log-odds shrink below it
