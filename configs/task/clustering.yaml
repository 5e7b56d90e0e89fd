defaults: [_cross_validated, _self_]
name: clustering
about: Which texts share an author, and how many authors are there? Authors, if named, only score the clusters.
_target_: authorlab.tasks.clustering.task.AuthorClusteringTask
needs: [author_clusters]
columns: [text]
author_column: optional
metrics:
  bcubed_f1: {higher_is_better: true}
  bcubed_precision: {higher_is_better: true}
  bcubed_recall: {higher_is_better: true}
  author_count_error: {higher_is_better: false, unit: authors}
  cluster_count: {higher_is_better: null}
