defaults: [_cross_validated, _self_]
name: attribution
about: Who wrote this text? Uses the data's split column, or else cross-validation.
_target_: authorlab.tasks.authorship.attribution.Attribution
needs: [author_scores]
needs_if: {open_set: outsider_probability}
candidates: null # such as [austen,bronte]; by default, every training author
candidates_path: null # the same from a file, one name per line
train_on_others: true # false trains on the candidates alone
open_set: false # true allows the prediction "none of these"
metrics:
  accuracy: {higher_is_better: true, unit: "%"}
  macro_f1: {higher_is_better: true, unit: "%"}
  top_5: {higher_is_better: true, unit: "%"}
  calibration_error: {higher_is_better: false, unit: points}
  accuracy_always_answering: {higher_is_better: true, unit: "%"}
  precision: {higher_is_better: true, unit: "%"}
  outsider_recall: {higher_is_better: true, unit: "%"}
