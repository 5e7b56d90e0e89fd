"""`task=clustering`: group texts by author."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import override

import numpy as np
import pandas as pd

from authorlab.core.capabilities import AuthorClusters
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.metrics.clustering import compute_bcubed
from authorlab.splits.cross_validation import assign_stratified_folds
from authorlab.splits.problems import get_problem_rows
from authorlab.tasks.base import CrossValidatedTask
from authorlab.utils.errors import UserError


@dataclass
class AuthorClusteringTask(CrossValidatedTask):
    """Cluster each problem, and score the clusters on the texts whose author is named.

    Data with a `problem` column is cross-validated over its problems. Other data is one problem, whose authors the
    model never sees. Each metric is a mean over a fold's problems.
    """

    @override
    def split(self, data: Corpus) -> Iterator[Fold]:
        if len(get_problem_rows(data)) > 1:
            for fold in islice(self._split_problems(data), self.max_folds):
                if self.part == "validation":
                    inner = next(self._split_problems(fold.train))
                    fold = Fold(inner.train, inner.test, fold.repeat, fold.number)
                yield fold
        elif self.part == "validation":
            raise UserError("task.part=validation holds out problems, and the data is one problem; drop it")
        else:
            yield Fold(data.anonymous(), data)

    @override
    def estimate_fold_count(self, data: Corpus) -> int:
        return min(super().estimate_fold_count(data), len(get_problem_rows(data)) * self.repeats)

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        tables = []
        records = []
        for name, rows in get_problem_rows(fold.test).items():
            problem = fold.test.take(rows)
            clustering = pipeline.call(AuthorClusters.author_clusters, problem.anonymous())
            authors = np.append(problem.authors, "")[problem.first_authors]
            tables.append(
                pd.DataFrame({"id": problem.ids, "problem": name, "author": authors, "cluster": clustering.labels})
            )
            record = _score_clusters(authors, clustering.labels)
            records.append({**record, "cluster_count": clustering.author_count})
        return {"": Evaluation(dict(pd.DataFrame(records).mean()), pd.concat(tables, ignore_index=True))}

    def _split_problems(self, data: Corpus) -> Iterator[Fold]:
        problem_indices, problems = pd.factorize(data.rows["problem"])
        fold_count = min(self.folds, len(problems))
        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.split_seed, repeat])
            row_folds = assign_stratified_folds(np.zeros(len(problems)), fold_count, rng)[problem_indices]
            for index in range(fold_count):
                yield Fold(data.take(row_folds != index), data.take(row_folds == index), repeat, index)


def _score_clusters(authors: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """Return the metrics over the texts whose entry of `authors` is not blank, or none without such texts."""
    is_labelled = authors != ""
    if not is_labelled.any():
        return {}
    f1, precision, recall = compute_bcubed(authors[is_labelled], clusters[is_labelled])
    count_error = abs(len(set(clusters[is_labelled])) - len(set(authors[is_labelled])))
    return {"bcubed_f1": f1, "bcubed_precision": precision, "bcubed_recall": recall, "author_count_error": count_error}
