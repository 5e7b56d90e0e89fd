defaults: [_cross_validated, _holdout, _self_]
name: ranking
about: Which items will a user choose? Needs users and items; ratings are optional.
_target_: authorlab.tasks.recommendation.top_n.Ranking
needs: [top_items]
columns: [item]
usual_model: recommender # unless model= names another
folds: 5 # so a fifth is held out
max_folds: 1 # with null, all five in turn
k: 10 # the length of the lists, or several, as in [10,50]
liked: null # keep the ratings from this one up
core: 1 # keep the users and items that have this many each
metrics:
  ndcg_at_*: {higher_is_better: true}
  recall_at_*: {higher_is_better: true}
  mrr_at_*: {higher_is_better: true}
  hit_rate_at_*: {higher_is_better: true}
  coverage_at_*: {higher_is_better: null} # the fraction of the catalogue that is on anyone's list
