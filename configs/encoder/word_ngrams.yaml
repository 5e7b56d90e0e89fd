defaults: [ngrams, _self_]
name: word_ngrams
about: Sparse TF-IDF weights of words and short phrases, without characters.
words: 3
characters: 0
shapes: 0
min_documents: 3
layout: true # keeps hyphenated words as one token
