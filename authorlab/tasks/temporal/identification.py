"""`task=identification`: predict who writes the next period's texts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import override

import pandas as pd

from authorlab.core.capabilities import AuthorScores
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.numerics.rows import iter_row_blocks
from authorlab.tasks.prediction_columns import build_excerpt_columns, build_top_columns, join_row_names
from authorlab.tasks.ranking import compute_true_ranks
from authorlab.tasks.temporal.base import TemporalTask


@dataclass
class Identification(TemporalTask):
    """Rank every author with a history for each held-out text.

    Coverage error is the rank of the worst-ranked true author, as a percentage of all authors. Hits@10 is the
    percentage of texts with a true author in the top ten.
    """

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        authors = pipeline.authors
        texts = pipeline.encode(fold.test.anonymous())
        truth = fold.test.written_by(authors)
        tables_by_method = defaultdict(list)
        for rows in iter_row_blocks(len(texts), len(authors)):
            block = texts.take(rows)
            for method, scores in pipeline.ask_encoded(AuthorScores.author_scores, block).items():
                best_ranks, worst_ranks = compute_true_ranks(scores, truth[rows])
                columns = {
                    "id": block.ids,
                    "author": join_row_names(truth[rows], authors),
                    **build_top_columns(scores, authors),
                    **build_excerpt_columns(block),
                    "best_rank": best_ranks,
                    "worst_rank": worst_ranks,
                    "coverage_error": 100 * worst_ranks / len(authors),
                    "hits_at_10": 100.0 * (best_ranks <= 10),
                }
                tables_by_method[method].append(pd.DataFrame(columns))
        return {
            method: Evaluation.of_items(pd.concat(tables), "coverage_error", "hits_at_10")
            for method, tables in tables_by_method.items()
        }
