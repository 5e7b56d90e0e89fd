# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _gibbs, _self_]
model:
  name: dadt
  about: The Disjoint Author-Document Topic model. A word comes from its text's topics or from its author's.
  _target_: topicmodels.dadt.DADT
  methods: [p] # any of p, svm, hd, ha, hda; or all
  doc_topics: null # by default 10, or 50 for a large data set of at most 150 authors
  author_topics: null # by default 90, or 150 for such a data set
  start: auto # random, as in the thesis, or apart, which partitions the author topics among the authors; by default apart for such a data set
  # More and shorter chains attribute better at the same cost.
  chains: null # by default 12, or 4 for a large data set
  tolerance: null # by default 0.001, or 0.002 for a large data set
  samples: 1
  inference_burn_in: 4
  inference_sweeps: 4
  doc_alpha: null # by default min(0.1, 5 / topics)
  author_alpha: null
  epsilon: 0.009 # a stopword's beta is this much higher in author topics, and lower in document topics
  doc_delta: 1.222
  author_delta: 4.889
  author_share: null # the expected share of author words in a text; with its standard deviation, it replaces both deltas
  author_share_sd: 0.15
  eta: 1.0 # the prior on an author's number of texts
  space: # for search=
    - model.doc_topics=tag(log,int(interval(5,100)))
    - model.author_topics=tag(log,int(interval(10,400)))
    - model.author_share=interval(0.5,0.9)
