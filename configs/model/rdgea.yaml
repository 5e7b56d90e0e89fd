# @package _global_
defaults: [{/encoder: minilm}, {/task: identification}, _self_]
model:
  name: rdgea
  about: R-DGEA. An LSTM reads an author's history and predicts the next period.
  _target_: dgea.recurrent.model.RDGEA
  needs: [vectors]
  variance_floor: 1.0e-4 # as a fraction of the data's mean variance
  loss: contrastive # identify each text's author; or likelihood, as in the paper
  scoring: auto # the contrastive network's logits, else cosine as in the paper; or likelihood under the forecast
  sequence: lstm # or gru, transformer
  variance: mlp # or mean (none); with loss=likelihood also lstm, single (one per author)
  start: null # moving_average or random; null is the first under loss=contrastive, and the second otherwise
  epochs: 100
  patience: 3 # epochs without improvement on held-out data
  batch_size: null # authors; null is 256 under loss=contrastive, and 32 otherwise
  learning_rate: null # null is 2e-3 under loss=contrastive, and 1e-3 otherwise
  epochs_without_validation: 20 # the limit if nothing can be held out
  max_validation_score_count: 16777216 # the contrastive loss's validation is subsampled to this many texts × authors
  contrastive:
    hidden_size: 32
    summary_size: 8 # linear summaries of a period's mean that the LSTM reads
    max_history: 32 # an author's latest active periods
    max_batch_texts: 2048
    dropout: 0.1
    weight_decay: 0.05
  moving_average: # of start=moving_average under loss=likelihood
    decay: 0.6 # per active period
    input_gain: 0.25 # keeps inputs in the linear range of tanh
    output_gate_bias: 2.0 # of an LSTM
  space: # for search=
    - model.learning_rate=tag(log,interval(1e-4,1e-2))
    - model.batch_size=64,128,256
    - model.sequence=lstm,gru
