# @package _global_
defaults: [{/encoder: text}, {/task: attribution}, _self_]
model:
  name: delta
  about: Burrows's Delta and Cosine Delta, on the most frequent words.
  _target_: stylometry.attribution.delta.Delta
  needs: [text]
  author_column: if_present
  words: 500 # the number of most frequent words
  distance: cosine # or burrows
  space: # for search=
    - model.words=tag(log,int(interval(50,3000)))
    - model.distance=cosine,burrows
