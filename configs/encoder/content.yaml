defaults: [ngrams, _self_]
name: content
about: N-grams that keep topic words and names, with single words as a kind of their own.
shapes: 0
masked: 1
unmasked_words: 100000 # so many that this kind is the single words
min_documents: 3
weighting: root
