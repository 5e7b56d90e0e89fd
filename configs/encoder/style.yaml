defaults: [ngrams, _self_]
name: style
about: Topic-robust n-grams, with proper names masked and sublinear term frequencies.
characters: 5
shapes: 7
masked: 3
weighting: root
names: false
