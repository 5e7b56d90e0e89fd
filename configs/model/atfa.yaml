# @package _global_
defaults: [{/encoder: tokens}, {/task: attribution}, _gibbs, _self_]
model:
  name: atfa
  about: The Author-Topic model with a fictitious co-author for each text.
  _target_: topicmodels.at.ATFA
  methods: [p1] # any of p1, p2, h, svm; or all. p2 samples each text once per candidate
  author_topics: 100 # or a list, from which the most coherent is chosen
  coherence_measure: coherence # for that choice; or c_npmi, u_mass, or c_v as in the DGEA paper
  author_alpha: null # by default min(0.1, 5 / topics)
  space: # for search=
    - model.author_topics=tag(log,int(interval(10,400)))
    - model.beta=tag(log,interval(0.001,0.1))
