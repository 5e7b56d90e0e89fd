"""Rank and explain items with one candidate generator and one reranker."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from authorlab.numerics.topk import select_top_k
from authorlab.utils.errors import require_finite
from recsys.ranking.candidates import select_top_rows_per_group
from recsys.ranking.features import UserBatch
from recsys.ranking.reranker import Reranker
from recsys.ranking.retrieval import CandidateGenerator
from recsys.recommendations import build_recommendation_table, map_user_blocks
from recsys.sparse import get_row_indices

EXPLANATION_ITEM_COUNT = 3  # history items shown per recommendation
EXPLANATION_COST = 4096  # the memory that one explanation takes, in scores; it only sizes the blocks of users


@dataclass(frozen=True)
class ItemScorer:
    """Scores one set of items for one batch of users.

    Attributes:
        items: The name of each item in the generator's index.
        generator: Retrieves candidates.
        reranker: Scores them.
        users: The users.
        seen: A matrix of shape (`users`, `items`) whose stored entries are never recommended.
    """

    items: pd.Index
    generator: CandidateGenerator
    reranker: Reranker
    users: UserBatch
    seen: csr_array

    def recommend(self, user_names: pd.Index, count: int) -> pd.DataFrame:
        """Return a recommendation table with each user's top `count` items, whose scores are probabilities."""
        count = min(count, len(self.items))

        def rank_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
            users = self.users[block]
            candidates = self.generator.retrieve(users, self.seen[block], count)
            logits = self.reranker.compute_logits(self._compute_features(users, candidates))
            logits = require_finite(logits).reshape(candidates.shape)
            logits[candidates < 0] = -np.inf
            order = select_top_k(logits, count)
            return np.take_along_axis(candidates, order, axis=1), np.take_along_axis(logits, order, axis=1)

        blocks = map_user_blocks(len(user_names), len(self.generator.pool), rank_block)
        top_indices, top_logits = map(np.concatenate, zip(*blocks))
        table = build_recommendation_table(user_names, self.items, top_indices, top_logits)
        return table.assign(score=expit(table["score"]))

    def explain(self, recommended: np.ndarray) -> np.ndarray:
        """Find the history items that contribute most to each recommendation.

        An item's contribution is its term in each score, times the gradient of the logit by that score.

        Args:
            recommended: Indices into `items`, of shape (users, ranks).

        Returns:
            Catalogue indices of shape (users, ranks, `EXPLANATION_ITEM_COUNT`), padded with -1.
        """
        features = self.generator.features

        def explain_block(block: slice) -> np.ndarray:
            users = self.users[block]
            candidates = np.ascontiguousarray(recommended[block])
            gradients = self.reranker.compute_score_gradients(self._compute_features(users, candidates))
            positives = users.positives
            entry_users = get_row_indices(positives)
            single_items = [
                _split_into_single_entries(history, positives) for history in features.weight_histories(users)
            ]
            terms = features.score_histories(single_items, self.generator.index, candidates[entry_users])
            contributions = sum(
                term * gradient.reshape(candidates.shape)[entry_users] for term, gradient in zip(terms, gradients)
            )
            if not terms:
                contributions = np.zeros((positives.nnz, candidates.shape[1]), np.float32)
            top_entries = select_top_rows_per_group(contributions, positives.indptr, EXPLANATION_ITEM_COUNT)
            return np.append(positives.indices, -1)[top_entries]

        return np.concatenate(map_user_blocks(len(recommended), EXPLANATION_COST * recommended.shape[1], explain_block))

    def _compute_features(self, users: UserBatch, candidates: np.ndarray) -> np.ndarray:
        return self.generator.features.compute(users, self.generator.index, candidates)[0]


def _split_into_single_entries(weights: csr_array, positives: csr_array) -> csr_array:
    """Return one row per stored entry of `positives`, which holds only that entry of `weights`."""
    values = weights[get_row_indices(positives), positives.indices] if positives.nnz else positives.data
    indptr = np.arange(positives.nnz + 1)
    return csr_array((values, positives.indices, indptr), shape=(positives.nnz, positives.shape[1]))
