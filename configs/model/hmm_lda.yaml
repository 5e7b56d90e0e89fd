# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _gibbs, _self_]
model:
  name: hmm_lda
  about: HMM-LDA. A Markov chain of word classes models syntax, and leaves content words to LDA.
  _target_: topicmodels.hmm.model.HMMLDA
  author_column: if_present
  methods: [h] # any of h, svm; or all
  doc_topics: 50
  doc_alpha: null # by default min(0.1, 5 / topics)
  classes: 10 # including the one that holds the document topics
  gamma: 0.1 # the prior on class transitions
  space: # for search=
    - model.classes=5,10,20
    - model.beta=tag(log,interval(0.001,0.1))
