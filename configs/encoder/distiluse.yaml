defaults: [_sentence, _self_]
name: distiluse
about: A distillation of the multilingual Universal Sentence Encoder.
model: sentence-transformers/distiluse-base-multilingual-cased-v2
