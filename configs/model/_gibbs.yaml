# No package line, so that these parameters follow a model when it is nested in another.
model:
  needs: [tokens]
  beta: 0.01 # the prior on a word in a topic
  learn_priors: false # learn an asymmetric alpha during the burn-in
  chains: 4 # with null, 12, or 4 for a data set of ten million characters or more
  burn_in: null # sweeps before the first sample; by default, until convergence
  tolerance: 0.0002 # the chain has converged when a sweep adds less than this to the log-likelihood per token
  samples: 8 # per chain
  spacing: 25 # sweeps between samples
  inference_burn_in: 10 # discarded sweeps over a new text
  inference_sweeps: 10 # further sweeps, which are averaged
  averaging: posterior # over samples, in the p methods; or log_posterior, which is more accurate and more overconfident
  costs: [0.01, 0.1, 1.0] # for the svm method
  balance_classes: true # train the svm on equally many rows per author; the thesis does not
  large_corpus_size: 10000000 # characters from which a data set gets the defaults for a large one
  blocks: null # of texts and of words, a power of two: the most threads of one chain; by default by size, and 1 is serial
  gpu_steps: 8 # times per sweep that texts see each other's updates on a GPU
  convergence: # for burn_in=null
    check_interval: 20 # sweeps between evaluations of the log-likelihood
    max_sweeps: 2000
    min_draws: 5000000 # token draws per chain, since the likelihood of a tiny corpus is noisy
    max_forced_sweeps: 500 # the most that min_draws can require
  prior_learning: # for learn_priors=true
    first_sweep: 50
    interval: 10 # sweeps between updates
    fixed_point_steps: 10 # per update
    min_alpha: 0.0001
