# @package _global_
defaults: [{/encoder: minilm}, {/task: classification}, _self_]
model:
  name: aut2vec
  about: Aut2Vec, content-info. One vector per author, trained to classify pairs of text and author.
  _target_: dgea.baselines.aut2vec.Aut2Vec
  needs: [vectors]
  width: 256 # of the hidden layers
  negatives: 10 # random authors per true pair
  epochs: 25
  patience: 2 # epochs without improvement on held-out texts
  batch_size: 512 # true pairs
  learning_rate: 1.0e-3
  space: # for search=
    - model.learning_rate=tag(log,interval(1e-4,1e-2))
