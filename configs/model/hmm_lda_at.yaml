# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _gibbs, _self_]
model:
  name: hmm_lda_at
  about: HMM-LDA-AT. As HMM-LDA, but each author has their own mixture of topics within a class.
  _target_: topicmodels.hmm.model.HMMLDAAT
  methods: [p] # any of p, h, svm; or all
  doc_topics: 10
  doc_alpha: null # by default min(0.1, 5 / topics)
  classes: 10 # including the one that holds the document topics
  gamma: 0.1 # the prior on class transitions
  author_classes: null # by default all the others; the rest have one topic, shared by all authors
  author_topics: 10 # in each author class
  author_alpha: null
  eta: 1.0 # the prior on an author's number of texts
  space: # for search=
    - model.classes=5,10,20
    - model.beta=tag(log,interval(0.001,0.1))
