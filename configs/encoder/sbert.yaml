defaults: [_sentence, _self_]
name: sbert
about: The SBERT model of the DGEA paper.
model: sentence-transformers/bert-base-nli-mean-tokens
