# @package _global_
model:
  network: # SASRec's transformer
    dimensions: 64
    blocks: 2
    heads: 2
    max_length: 64 # the latest items that it reads
    dropout: 0.1
    initial_std: 0.05 # of the item embeddings
  optimization: # SASRec's training
    epochs: 100
    patience: 8 # epochs without a higher validation nDCG; 0 never stops early
    negatives: 512 # sampled items in the softmax, shared by a batch; null is the full softmax
    sampling_exponent: 0.5 # a negative is drawn in proportion to this power of its popularity
    batch_size: 2048 # interactions per step
    min_steps: 16 # per epoch, so small data sets get smaller batches
    learning_rate: 0.004
    weight_decay: 0.05
    averaging_epochs: 1.0 # the time constant of the moving average of the weights
    bfloat16_products: true # in training, on a CPU that has those instructions; the weights stay float32
    validation_users: 2000 # whose last training item is held out
