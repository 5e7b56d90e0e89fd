defaults: [ngrams, _self_]
name: presence
about: Binary word presence, the features of the thesis's polarity inferrers.
words: 1
characters: 0
shapes: 0
min_documents: 1
weighting: presence
layout: true # keeps hyphenated words as one token
