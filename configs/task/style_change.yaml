defaults: [_cross_validated, _self_]
name: style_change
about: At which paragraph boundaries of a document does the author change? Labels go in a style_changes column.
_target_: authorlab.tasks.style_change.task.StyleChangeTask
needs: [style_changes]
columns: [text]
author_column: optional
metrics:
  macro_f1: {higher_is_better: true, unit: "%"}
  accuracy: {higher_is_better: true, unit: "%"}
  changes_per_document: {higher_is_better: null}
