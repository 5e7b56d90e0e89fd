# @package _global_
defaults: [{/encoder: text}, {/task: attribution}, _self_]
model:
  name: finetuned
  about: A pretrained transformer, fine-tuned to classify texts by author.
  _target_: finetuned.FineTunedAttributor
  needs: [text]
  pretrained: sentence-transformers/all-MiniLM-L6-v2 # a Hugging Face model's name, or a directory
  max_length: 256 # tokens
  batch_size: 16
  epochs: 5
  learning_rate: 5.0e-5
