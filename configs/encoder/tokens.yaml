name: tokens
about: Lower-case words and punctuation in any script, for topic models.
_target_: authorlab.encoders.tokens.TokenEncoder
provides: [tokens]
stopwords: keep # or drop, only
stopwords_path: null # your own list; by default SMART for English, and otherwise that of Stopwords ISO
language: auto # or an ISO 639-1 code; it selects the stopwords and, for zh, word segmentation
min_count: 1
max_df: 1.0 # drop the words that occur in a larger fraction of the training texts
max_features: null # keep only this many of the most frequent words
phrases_path: null # multi-word expressions, one per line
find_phrases: false # also detect collocations in the training texts
phrase_min_count: 5
phrase_min_npmi: 0.5 # minimum normalised pointwise mutual information of a collocation
phrase_passes: 2 # each pass joins adjacent pairs
# True keeps hyphenated words as one token, and distinguishes ' from ", as the thesis does.
layout: ${oc.select:model.layout,${oc.select:dataset.layout,false}} # inherited from an ensemble or the data set
