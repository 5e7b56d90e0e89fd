# @package _global_
defaults: [{/encoder: style}, {/task: verification}, _outliers, _self_]
model:
  name: verifier
  about: A calibrated likelihood ratio that known and questioned texts share an author, against a reference population.
  _target_: stylometry.verification.verifier.Verifier
  needs: [sparse]
  ngrams: 2000 # the number of most frequent n-grams of each kind that are compared
  references: 1000 # the maximum number of chunks that represent the population
  max_author_chunk_count: 50 # of those, by one author
  chunk_length: 5500 # characters without layout: about 1,000 words
  length_exponent: 2.0 # a chunk's weight in a trial is its length to this power
  min_known_weight: 0.02 # known chunks with less than this fraction of the highest weight are left out
  max_known_chunk_count: 100 # of one author, that a text is compared with
  ridge: 0.3 # the penalty of the regression on the references
  scale_smoothing: 0.25 # the fraction of the mean deviation that is added to each n-gram's
  grammar: # LambdaG, on text whose content words are masked
    word_count: 200 # the words that are kept: those that the most reference authors use
    suffix_length: 2 # the final letters that stand for any other word
    order: 3 # of the Kneser-Ney models
    discount: 0.75
    impostor_count: 30 # the reference chunks, nearest in topic, that impostor samples are drawn from
    sample_count: 5 # impostor samples per trial
    max_token_count: 10000 # that one language model is fitted to
  calibration:
    draw_count: 300 # sets of known texts, each with a same-author, a random and a same-topic trial
    max_chunk_count: 3000 # that trials are drawn from, besides the reference chunks
    file_counts: [1, 2, 3, 6] # the numbers of known files to draw from
    sizes: [1, 4, 16] # the numbers of chunks per file to draw from
    neighbour_count: 10 # a same-topic text is one of this many nearest to the known texts
    same_topic_weight: 2.0 # relative to a trial with a random other author
    excerpt_fraction: 0.3 # of the trials are repeated with a short excerpt of the questioned text
    min_excerpt_ratio: 0.02 # an excerpt's relative length is log-uniform between this and 0.5
    half_lengths: [300, 1000, 3000, 10000] # candidates for the length at which a side's squared reliability is 0.5
    weight_precision: 0.1 # of the prior on the intercept and on the mean n-gram similarity's weight
    feature_precision: 1.0 # of the prior on the other features' weights
    shrinkage_precision: 10.0 # of the prior that all n-gram similarities have equal weight
    bootstrap_count: 60 # replicates, which reweight the reference authors
    interval_level: 0.9 # the nominal coverage of log10_lr_low to log10_lr_high
  mismatch: # the probability that the reference does not represent a case
    threshold: 2.5 # the mismatch index from which the ratio is 1, in standard deviations
    slope: 2.0 # log-odds per standard deviation
  space: # for search=
    - model.ngrams=500,1000,2000,4000
