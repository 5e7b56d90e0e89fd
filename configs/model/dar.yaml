# @package _global_
defaults: [{/encoder: tokens}, {/task: classification}, _self_]
encoder: {min_count: 5}
model:
  name: dar
  about: DAR. An LSTM language model conditioned on a static and a dynamic vector per author. Slow without a GPU.
  _target_: dgea.baselines.dar.DAR
  needs: [tokens]
  static_width: 30
  dynamic_width: 10
  mlp_width: 64
  mlp_layers: 3
  width: 400 # of the word vectors and the LSTM
  max_tokens: 64 # read from each text
  negative_count: 1024 # words sampled into a batch's softmax besides its own, at most; null is the published full softmax
  noise_exponent: 0.75 # they are sampled by their frequency to this power
  input_dropout: 0.5
  layer_dropout: 0.1
  output_dropout: 0.6
  weight_dropout: 0.4 # on the recurrent weights
  epochs: 65 # the published 70,000 steps, on 69,000 pairs of text and author
  annealing: 0.29 # the final fraction of the steps, over which the learning rate falls to zero
  batch_size: 64
  learning_rate: 3.0e-3
  weight_decay: 5.0e-4
  author_penalty: 1.0e-3 # on the static vector's squared norm, per example
  static_init_std: 0.01
  embedding_init_norm: 1.5 # the expected initial norm of a word vector
  condition_init_std: 0.5 # of the map from author vectors to the LSTM's input
  forget_gate_bias: 3.0 # initially
  space: # for search=
    - model.learning_rate=tag(log,interval(5e-4,1e-2))
    - model.static_width=tag(log,int(interval(10,100)))
    - model.author_penalty=tag(log,interval(1e-5,1e-2))
