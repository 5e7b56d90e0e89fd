name: ngrams
about: Sparse TF-IDF weights of word and character n-grams, for linear models.
_target_: authorlab.encoders.ngrams.NgramEncoder
provides: [sparse]
# The maximum n-gram length of each kind; 0 disables the kind.
words: 2 # lower-case word n-grams, from length 1
characters: 4 # cased character n-grams, from length 2
shapes: 6 # character n-grams with letters and digits masked, from length 2
masked: 0 # word n-grams with all but the most frequent words masked, from length 1
unmasked_words: 300 # the number of most frequent words that stay unmasked
min_documents: 2
weighting: tfidf # or root, presence
tf_exponent: 0.25 # of weighting=root
idf_exponent: 0.7 # of weighting=root
names: true # false masks proper names
# True keeps line breaks, spacing and the forms of quotation marks and dashes as features.
layout: ${oc.select:model.layout,${oc.select:dataset.layout,false}} # inherited from an ensemble or the data set
