# @package _global_
defaults: [{/encoder: minilm}, {/task: identification}, _self_]
model:
  name: mdgea
  about: M-DGEA. An author is a mixture over their exponentially decayed texts, scored by likelihood in a learned projection.
  _target_: dgea.mixture.model.MDGEA
  needs: [vectors]
  directions: 256 # of the learned projection, at most
  # Candidates, compared on held-out training texts. The first is used if nothing can be held out.
  decays: [1.0, 0.9, 0.75, 0.6, 0.4] # of a text's weight, per period
  ridges: [1.0, 0.1, 10.0] # on the projection, as a fraction of the data's mean variance
  emphases: [0.25, 0.5] # the power of its reliability by which the kernels scale a direction
  words: true # also score by the texts' n-grams, where the data has texts
  coauthors: true # propagate scores and author vectors over co-authors
  recurrent: false # also train R-DGEA on the same vectors, and use its logit as a feature
  recurrent_options: {} # its parameters that differ from model=rdgea's, as in +model.recurrent_options.epochs=5
  validation_text_count: 2000 # held-out texts on which the weights and candidates are chosen, at most
  negative_count: 255 # wrong authors per held-out text, at most
  neighbours: 3 # nearest texts per author, for matching
  variance_floor: 1.0e-4 # added to the trajectories' variances, as a fraction of the data's mean variance
  features:
    excluded: [] # features that get no weight, by their names in the methods page
    min_reliability: 1.0e-3 # bounds on a direction's within-author correlation
    max_reliability: 0.99
    concentration: 16.0 # of the broad kernel; the sharp one has four times as much
    latest_output_decay: 0.3 # per period, of the text counts
    recent_output_decay: 0.7
    word_ngram_length: 2
    character_ngram_length: 4
    max_ngram_count: 524288 # the most frequent, per kind
    self_loop_weight: 1.0e-3 # an author's weight as their own co-author
  space: # for search=
    - model.directions=32,64,128,256,512
