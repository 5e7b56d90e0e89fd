# @package _global_
defaults: [{/encoder: paragraphs}, {/task: style_change}, _self_]
model:
  name: style_change
  about: Finds where the author changes within a document. It needs no labels, and learns from labelled boundaries.
  _target_: stylometry.style_change.model.StyleChangeDetector
  needs: [boundaries|vectors]
  min_class_count: 30 # labelled boundaries with and without a change, below which labels are not used
  stacking_fraction: 0.1 # of the documents, held out to weigh a tuned transformer against the classifier
  segmentation: # without labels, and for documents longer than the labelled ones
    window_lengths: [250, 1000, 4000] # tokens on each side of a boundary
    short_word_length: 4 # characters, at most
    change_prior: 0.3 # the probability that a segment has a change; lower gives fewer false changes
    # From scripts/fit_segmentation_defaults.py, with one weight per window length.
    weights:
      punctuation_divergence: [0.09, -0.05, 0.24]
      names_divergence: [0.28, 0.2, 0.13]
      short_words_divergence: [0.16, 0.18, 0.1]
      long_words_divergence: [-0.14, 0.33, -0.05]
      punctuation_overlap: [-0.63, 0.05, -0.96]
      names_overlap: [-0.23, -0.39, -1.94]
      short_words_overlap: [-1.97, -0.81, -0.54]
      long_words_overlap: [-1.38, -1.2, -1.77]
      size: [-0.76, -1.83, -0.87]
  features:
    words: 1 # the longest n-gram of each kind
    characters: 4
    shapes: 4
    min_documents: 2 # training paragraphs per n-gram
    topic_count: 100 # the dimensions of the latent semantic view
    input_topic_count: 10 # its leading dimensions that are features themselves
  classifier:
    member_count: 5 # perceptrons, whose logits are averaged
    width: 64 # hidden units of each
    penalty: 0.5 # L2
    epochs: 20
    max_z: 5 # the limit on a standardised feature
  space: # for search=
    - model.classifier.penalty=tag(log,interval(0.05,5))
