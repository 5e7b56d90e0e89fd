"""The next-item models from which `Recommender` takes candidates and features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.training.config import TrainingConfig
from authorlab.serialization.records import storable
from recsys.interactions import weight_by_recency
from recsys.linalg import multiply_sparse_dense
from recsys.ranking.candidates import select_dense_candidates
from recsys.ranking.config import OrderConfig
from recsys.sequential.embedder import SequenceEmbedder
from recsys.sequential.regression import fit_next_item_regression
from recsys.sparse import get_row_indices

MIN_LOGIT = -20.0  # relative to the user's best item; it keeps the features of excluded items finite


@storable("recsys.NextItemFeatures")
@dataclass(frozen=True)
class NextItemFeatures:
    """Ridge regressions from a decayed history to the next item, and optionally SASRec.

    Attributes:
        regression_spans: The recency span of each regression.
        regression_weights: Their matrices over the most popular items.
        embedder: SASRec, or None.
        candidate_count: The number of candidates per user from each model.
    """

    regression_spans: tuple[float, ...]
    regression_weights: list[np.ndarray]
    embedder: SequenceEmbedder | None
    candidate_count: int

    @classmethod
    def fit(
        cls, positives: csr_array, embedder: SequenceEmbedder | None, config: OrderConfig, context: TrainingConfig
    ) -> Self:
        """Fit the regressions to the interaction matrix `positives`, and store them with the trained `embedder`."""
        item_count = min(config.regression_items, positives.shape[1])
        weights = [
            fit_next_item_regression(
                positives, item_count, span, config.regression_penalty, context.rng(), context.device
            )
            for span in config.regression_spans
        ]
        return cls(config.regression_spans, weights, embedder, config.candidates)

    def retrieve(self, interactions: csr_array, is_allowed: np.ndarray) -> list[np.ndarray]:
        """Return a candidate array per model, of unseen items under the mask `is_allowed`."""
        all_scores = self._score_by_regression(interactions)
        if self.embedder:
            all_scores.append(_mask_seen(self.embedder.compute_logits(interactions), interactions))
        for scores in all_scores:
            scores[:, ~is_allowed[: scores.shape[1]]] = -np.inf
        return [select_dense_candidates(scores, self.candidate_count) for scores in all_scores]

    def compute(self, interactions: csr_array, candidates: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the scores and the context features of `candidates`, each broadcastable to their shape.

        A regression gives its estimate and the user's highest one. SASRec gives its probability and the logarithm.
        """
        scores = []
        context = []
        for estimates in self._score_by_regression(interactions):
            is_covered = candidates < estimates.shape[1]
            values = np.take_along_axis(estimates, candidates * is_covered, axis=1)
            scores.append(np.where(is_covered & np.isfinite(values), values, 0))
            context.append(np.sqrt(estimates.max(axis=1, keepdims=True).clip(0)))
        if self.embedder:
            logits = _mask_seen(self.embedder.compute_logits(interactions), interactions)
            logits -= np.nan_to_num(logits.max(axis=1, keepdims=True), neginf=0)
            logits = logits.clip(MIN_LOGIT)
            log_totals = np.log(np.exp(logits).sum(axis=1, keepdims=True))
            log_probabilities = np.take_along_axis(logits, candidates, axis=1) - log_totals
            scores.append(np.exp(log_probabilities))
            context.append(log_probabilities)
        return scores, context

    def _score_by_regression(self, interactions: csr_array) -> list[np.ndarray]:
        """Return each regression's estimates, of shape (users, covered items), with -inf at the seen items."""
        return [
            _mask_seen(multiply_sparse_dense(weight_by_recency(interactions, span), weights), interactions)
            for span, weights in zip(self.regression_spans, self.regression_weights)
        ]


def _mask_seen(scores: np.ndarray, interactions: csr_array) -> np.ndarray:
    """Set `scores`, which may cover only the leading items, to -inf at the entries of `interactions`."""
    is_covered = interactions.indices < scores.shape[1]
    scores[get_row_indices(interactions)[is_covered], interactions.indices[is_covered]] = -np.inf
    return scores
