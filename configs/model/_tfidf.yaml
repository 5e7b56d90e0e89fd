# No package line, so that these parameters follow a model when it is nested in another.
model:
  tfidf: # the vectors of item descriptions and reviews
    max_words: 100000 # in the vocabulary
    max_words_per_text: 128
