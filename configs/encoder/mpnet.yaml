defaults: [_sentence, _self_]
name: mpnet
about: Larger and slower English sentence vectors.
model: sentence-transformers/all-mpnet-base-v2
