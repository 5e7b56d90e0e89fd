defaults: [_cross_validated, _self_]
name: profiling
about: What do an author's texts say about them? Any attributor predicts task.target, on author-disjoint folds.
_target_: authorlab.tasks.profiling.task.Profiling
needs: [author_scores]
usual_model: ngram_ridge # unless model= names another
columns: [text]
label_column: ${.target}
target: null # an attribute of the authors, such as gender, or a column of the data
bins: null # the lower limits of every band but the first, for a numeric target, such as [20,30]
max_numeric_classes: 10 # without bins, a numeric target with more values is cut at its natural breaks
band_count: 3 # into this many bands
metrics:
  accuracy: {higher_is_better: true, unit: "%"}
  macro_f1: {higher_is_better: true, unit: "%"}
  majority_accuracy: {higher_is_better: null, unit: "%"}
