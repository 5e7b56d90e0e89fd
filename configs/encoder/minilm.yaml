defaults: [_sentence, _self_]
name: minilm
about: Small, fast English sentence vectors. encoder.model takes any sentence-transformers model.
model: sentence-transformers/all-MiniLM-L6-v2
