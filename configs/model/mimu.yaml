# @package _global_
defaults: [_inferrers, {/model@similarity: null}, _self_]
model:
  name: mimu
  about: MIMU. A user's own polarity inferrer, combined with those of other users.
  _target_: recsys.polarity.mimu.MIMU
  # Selected per user; or wna, nni_mean_deviation, nni_z_score, tui_mean_deviation, tui_z_score,
  # tui_static_weight, tui_dynamic_weight.
  variant: auto
  # eqw, ipv, prd, pspd, rvp or rvf. For a model's author vectors, write similarity=dadt, without "model.".
  similarity: ${oc.select:..similarity,eqw}
  neighbours: per_user # how many of the most similar users count; or all, or a number
  min_similarity: 0.0
  neighbour_texts: null # the least number of rated texts of a neighbour; by default reliable_texts
  reliable_texts: 200 # if a neighbour has fewer, variant=auto prefers the fallback
  min_pool: 20 # the least number of candidate neighbours, unless neighbour_texts is set
  max_pool: 200 # the number of most prolific users who can be neighbours
  neighbour_counts: [1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90] # the sizes that neighbours=per_user tries, besides all
  selection_margin: 2.0 # variant=auto leaves its default only if the error over n texts is lower by this / n
  smoothing: 100 # of the static weight
  min_texts: 5 # a user with fewer rated texts gets the fallback
  fallback: simu # or wna
  fallback_texts: 20000 # at most, for simu to train on
  pspd: # for similarity=pspd
    bins: 100
    extreme_fraction: 0.25 # of the rated texts at each end of the scale, which train the sentence classifier
  space: # for search=
    - model.cost=tag(log,interval(0.1,10))
    - model.similarity=eqw,prd,rvp,rvf
    - model.smoothing=tag(log,interval(10,1000))
