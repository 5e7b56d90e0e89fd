"""The item-based nearest-neighbour baseline (Deshpande and Karypis 2004)."""

from dataclasses import dataclass, field
from typing import Annotated, override

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.metrics.recommendation import compute_list_metrics, find_hits
from authorlab.splits.inner import iter_inner_folds
from recsys.interactions import build_interaction_matrix, weight_by_recency
from recsys.ranking.base import FullScoringModel
from recsys.ranking.neighbors import compute_cosine_neighbors
from recsys.recommendations import select_top_unseen
from recsys.sparse import binarize


@dataclass
class ItemKNN(FullScoringModel):
    """Scores items by xS, where S_ij = c_ij / √((m_i + h)(m_j + h)) for the nearest neighbours j of each item i.

    c_ij counts the users of both items, and m_i those of item i. x is the user's history, optionally decayed.

    Attributes:
        neighbors: The number of neighbours per item.
        shrinkage: h, which lowers the similarity of rare items.
        recency_spans: The candidates for the number of later items over which an item's weight falls by a factor of e.
            None weighs all items equally. The one with the highest nDCG on held-out training rows is used.
        validation_users: The number of users on whom the candidates are compared.
        validation_k: The cutoff of that nDCG.
        recency_span_: The selected span.
        similarities_: S, of shape (items, items).
    """

    neighbors: PositiveInt
    shrinkage: NonNegativeFloat
    recency_spans: Annotated[list[PositiveFloat | None], Field(min_length=1)]
    validation_users: PositiveInt
    validation_k: PositiveInt

    recency_span_: float | None = field(init=False, repr=False)
    similarities_: csr_array = field(init=False, repr=False)

    @property
    @override
    def uses_order(self) -> bool:
        return self.recency_span_ is not None

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data, interactions = self.store_interactions(data, context)
        self.recency_span_ = self.recency_spans[0]
        if len(self.recency_spans) > 1 and interactions.data.max() > 1:
            self.recency_span_ = self._select_recency_span(data, context)
        self.similarities_ = compute_cosine_neighbors(interactions, self.neighbors, self.shrinkage)

    @override
    def weight_history(self, positives: csr_array) -> csr_array:
        return _apply_span(positives, self.recency_span_)

    @override
    def score_items(self, positives: csr_array) -> np.ndarray:
        return (positives @ self.similarities_).toarray()

    def _select_recency_span(self, data: Corpus, context: Context) -> float | None:
        """Return the span with the highest nDCG on one inner fold."""
        fold = next(iter_inner_folds(data, context.splitter), None)
        if fold is None:
            return self.recency_spans[0]
        users = fold.test.authors[:: len(fold.test.authors) // self.validation_users + 1]
        train = build_interaction_matrix(fold.train, fold.train.authors, self.items_, None, self.file_order_)
        observed = train[fold.train.authors.get_indexer(users)]
        held_out = binarize(build_interaction_matrix(fold.test, users, self.items_))
        similarities = compute_cosine_neighbors(train, self.neighbors, self.shrinkage)

        def compute_ndcg(span: float | None) -> float:
            histories = _apply_span(observed, span)
            top_indices, _ = select_top_unseen(
                lambda block: (histories[block] @ similarities).toarray(), observed, self.validation_k
            )
            hits = find_hits(top_indices, held_out)
            return compute_list_metrics(hits, np.diff(held_out.indptr).clip(1), self.validation_k)["ndcg"].mean()

        return max(self.recency_spans, key=compute_ndcg)


def _apply_span(positives: csr_array, span: float | None) -> csr_array:
    return binarize(positives) if span is None else weight_by_recency(positives, span)
