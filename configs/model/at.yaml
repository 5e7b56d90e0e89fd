# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _gibbs, _self_]
model:
  name: at
  about: The Author-Topic model. Each author is a mixture of topics.
  _target_: topicmodels.at.AT
  methods: [p] # any of p, h, svm; or all
  author_topics: 100 # or a list, from which the most coherent is chosen
  coherence_measure: coherence # for that choice; or c_npmi, u_mass, or c_v as in the DGEA paper
  author_alpha: null # by default min(0.1, 5 / topics)
  space: # for search=
    - model.author_topics=tag(log,int(interval(10,400)))
    - model.beta=tag(log,interval(0.001,0.1))
