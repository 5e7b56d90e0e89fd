"""`task=link_prediction`: predict an author's future co-authors from the embeddings."""

from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.corpus import build_authorship_matrix
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.numerics.rows import iter_row_blocks
from authorlab.tasks.prediction_columns import build_top_columns, join_row_names
from authorlab.tasks.ranking import compute_true_ranks, unit_rows
from authorlab.tasks.temporal.base import TemporalTask
from authorlab.utils.errors import UserError

SELF_SCORE = -2  # below any cosine, so that an author is never their own neighbour


@dataclass
class LinkPrediction(TemporalTask):
    """Rank the other authors by cosine similarity, against each author's co-authors in their held-out period."""

    @override
    def check(self, fold: Fold) -> None:
        if not self._build_coauthor_matrix(fold).nnz:
            raise UserError(
                "task=link_prediction needs held-out texts with co-authors; this data has none, so use another task"
            )

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        coauthors = self._build_coauthor_matrix(fold)
        return {
            method: _rank_coauthors(unit_rows(vectors), coauthors, pipeline.authors)
            for method, vectors in pipeline.ask(AuthorVectors.author_vectors).items()
        }

    def _build_coauthor_matrix(self, fold: Fold) -> csr_array:
        """Return the matrix, over the training authors, of whom each wrote with in their held-out period."""
        authors = fold.train.authors
        held_out = self.splitter().select_held_out_links(fold.test)
        bylines = fold.test.written_by(authors)[fold.test.rows.index.get_indexer(held_out.rows.index)]
        pairs = (held_out.written_by(authors).T @ bylines).tocoo()
        is_off_diagonal = pairs.row != pairs.col
        return build_authorship_matrix(pairs.row[is_off_diagonal], pairs.col[is_off_diagonal], pairs.shape)


def _rank_coauthors(unit_vectors: np.ndarray, coauthors: csr_array, authors: pd.Index) -> Evaluation:
    queries = np.flatnonzero(np.diff(coauthors.indptr))
    rank_blocks = []
    top_blocks = []
    for rows in iter_row_blocks(len(queries), len(authors)):
        scores = unit_vectors[queries[rows]] @ unit_vectors.T
        scores[np.arange(len(scores)), queries[rows]] = SELF_SCORE
        rank_blocks.append(compute_true_ranks(scores, coauthors[queries[rows]]))
        top_blocks.append(pd.DataFrame(build_top_columns(scores, authors)))
    best_ranks, worst_ranks = np.concatenate(rank_blocks, axis=1)
    columns = {
        "id": authors[queries],
        "coauthors": join_row_names(coauthors[queries], authors),
        **pd.concat(top_blocks, ignore_index=True),
        "best_rank": best_ranks,
        "worst_rank": worst_ranks,
        "coverage_error": 100 * worst_ranks / (len(authors) - 1),
        "hits_at_10": 100.0 * (best_ranks <= 10),
    }
    return Evaluation.of_items(pd.DataFrame(columns), "coverage_error", "hits_at_10")
