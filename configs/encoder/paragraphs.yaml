name: paragraphs
about: For style-change detection. With encoder.tune=true, a transformer is fine-tuned on the labelled boundaries.
_target_: stylometry.style_change.encoder.ParagraphEncoder
provides: [boundaries]
layout: true # within one document, spacing and the form of quotation marks and dashes are evidence
tune: false # the parameters below apply only with it
model: sentence-transformers/all-MiniLM-L6-v2
revision: null # a branch, tag or commit; a saved model keeps the commit that it was fitted with
precision: auto # bfloat16 where the hardware has it, else float32
batch_tokens: 2048
max_tokens: 128 # per paragraph
tune_epochs: 3
tune_rate: 1.0e-4
tune_warmup: 0.05 # the fraction of the steps over which the learning rate rises
tune_head_factor: 20.0 # on the learning rate of the output layer
tune_documents: null # fine-tune on a random sample of this many documents
