_target_: authorlab.encoders.sentence.encoder.SentenceEncoder
provides: [vectors]
precision: auto # float32 or bfloat16; auto is bfloat16 where the hardware supports it
quantize: true # on such a CPU, precision=auto runs a BERT in int8 if sample texts keep a cosine of 0.999
batch_tokens: 2048 # tokens per batch on one CPU core
revision: null # a branch, tag or commit; a saved model keeps the commit that it was fitted with
prompt: auto # a prefix for every text; null is the model's own, and auto also adds "query: " for E5 models
tune: false # fine-tune contrastively on the training rows, to identify their authors
tune_epochs: 1
tune_rate: 1.0e-4 # peak learning rate
tune_scale: 20 # inverse temperature of the softmax over cosines
tune_negatives: 4096 # maximum number of sampled negative authors per step
tune_warmup: 0.05 # fraction of the steps with a rising learning rate
tune_embedding_factor: 10 # learning-rate multiplier of the embedding tables
tune_validation_texts: 1000 # maximum number of held-out texts that decide whether the tuning is kept
