# No package line, so that these parameters follow a model when it is nested in another.
model:
  outsider_share: 0.1 # in an open set, the prior probability that a text is by none of the authors
  balance: null # learn an offset per training text, with classes weighted by size to the minus this power; null for none
  drop_duplicates: true # an author's duplicate training texts count once
  distance_word_count: 500 # the most frequent words that `export distances` compares
  calibration:
    min_text_count: 300 # folds are added until this many texts are held out
    max_fold_count: null # a limit on those folds, each of which refits every member
    max_score_count: 2097152 # a fold is subsampled to this many texts × authors
    single_fit_row_count: 50000 # from this size, a model calibrates on one small fold and is not refitted
    single_fit_fold_count: 100 # the inverse of the fraction that this fold holds out
    single_fit_score_count: 16777216 # this fold is subsampled to this many texts × authors
    weight_precision: 0.1 # of the zero-mean prior on the standardised weights
    primary_precision: 100.0 # of the prior that only an ensemble's style member has weight
    min_weight: 1.0e-3 # of a member, standardised
    adaptive_temperature: true # the temperature depends on the text's length and on its best author's margin
    heavy_tail: true # fit a polynomial tail for the low-ranked authors
    tail_penalty: 100.0 # the L1 penalty on the tail, in nats
    min_gain: 10.0 # the held-out log-likelihood, in nats, that an ensemble's other members must add to its style member
    separation_mean: 1.5 # if no file can be held out, the prior mean of the true author's lead, in standard deviations
    separation_deviation: 0.75 # its prior standard deviation
  similar_outsiders: # unknown authors who resemble one training author
    fraction: 0.25 # their weight in the likelihood ratio
    growth_exponent: 0.5 # scores grow with this power of the number of training texts
  far_outsiders: # unknown authors who resemble no training author
    fraction: 0.5 # of all unknown authors
    z_mean: 2.5 # of their outlier z-scores
    z_deviation: 2.0
    min_z: 1.0 # up to this z-score, they are ruled out
