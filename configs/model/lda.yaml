# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _gibbs, _self_]
model:
  name: lda
  about: Latent Dirichlet Allocation. Each text is a mixture of topics; authors play no part in training.
  _target_: topicmodels.lda.LDA
  author_column: if_present
  methods: [h] # any of h, svm; or all
  doc_topics: 100
  doc_alpha: null # by default min(0.1, 5 / topics)
  per_author: false # LDA-S, which joins each author's texts into one
  space: # for search=
    - model.doc_topics=tag(log,int(interval(10,400)))
    - model.beta=tag(log,interval(0.001,0.1))
