"""The features of a user-item pair from which the reranker computes its logit.

A *score* is a feature for which a higher value means a better match. The others give the reranker context.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from authorlab.serialization.records import storable
from recsys.interactions import drop_negatives, weight_by_recency
from recsys.linalg import multiply_sparse_dense
from recsys.low_rank import LowRankModel
from recsys.ranking.candidates import gather_dense_product, gather_sparse_product, gather_square_product
from recsys.ranking.next_item.features import NextItemFeatures
from recsys.ridge import Ridge
from recsys.sparse import binarize, count_row_entries


@dataclass(frozen=True)
class UserBatch:
    """What is known about some users.

    Attributes:
        interactions: Their interaction matrix, of shape (users, catalogue items).
        attributes: Their one-hot attributes, of shape (users, attributes).
        tfidf: The vectors of their texts, of shape (users, words).
        word_weight: The weight of `tfidf` in `profiles`.
    """

    interactions: csr_array
    attributes: csr_array
    tfidf: csr_array
    word_weight: float

    def __len__(self) -> int:
        return self.interactions.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.interactions[rows], self.attributes[rows], self.tfidf[rows], self.word_weight)

    @cached_property
    def positives(self) -> csr_array:
        """The binary matrix of positive interactions."""
        return binarize(drop_negatives(self.interactions))

    @cached_property
    def profiles(self) -> csr_array:
        """The attributes and the weighted text vectors, side by side."""
        return hstack([self.attributes, self.word_weight * self.tfidf], "csr", np.float32)


@storable("recsys.ItemIndex")
@dataclass(frozen=True)
class ItemIndex:
    """The item side of the features, for the catalogue or for a set of new items.

    Attributes:
        factors: Arrays of shape (items, rank): from interactions, from text, or both.
        statistics: Of shape (items, statistics): log popularity and, with timestamps, the trends and the mean time.
        ease_weights: EASE's matrix over the most popular items, or an empty array.
        similarities: The neighbourhood matrices, each of shape (catalogue items, items).
        retrieval_graph: The strongest neighbours from all sources, of the same shape.
        inverted_index: Pruned TF-IDF weights, of shape (words, items).
        next_item: The models of the next item, if the order of a history is used.
    """

    factors: list[np.ndarray]
    statistics: np.ndarray
    ease_weights: np.ndarray
    similarities: list[csr_array]
    retrieval_graph: csr_array
    inverted_index: csr_array
    next_item: NextItemFeatures | None = None

    def __len__(self) -> int:
        return len(self.statistics)

    @cached_property
    def factor_norms(self) -> np.ndarray:
        """The L2 norm of each item's row of `factors[0]`."""
        return np.linalg.norm(self.factors[0], axis=1).clip(1e-9)


@storable("recsys.RankingFeatures")
@dataclass(frozen=True)
class RankingFeatures:
    """Computes the features of users and candidate items.

    Attributes:
        low_rank: The latent factors of the catalogue.
        item_statistics: `ItemIndex.statistics` of the catalogue.
        profile_regression: Predicts a user's mean item factors from `UserBatch.profiles`.
        recency_spans: As in `FeatureConfig`, but empty if the data has no timestamps.
        factor_bands: As in `FeatureConfig`.
        recent_rank: As in `FeatureConfig`.
    """

    low_rank: LowRankModel
    item_statistics: np.ndarray
    profile_regression: Ridge
    recency_spans: tuple[float, ...]
    factor_bands: tuple[int, ...]
    recent_rank: int

    def weight_histories(self, users: UserBatch) -> list[csr_array]:
        """Return the users' positive interactions with uniform weights, then with each recency weighting."""
        return [users.positives, *(weight_by_recency(users.interactions, span) for span in self.recency_spans)]

    def score_histories(self, histories: list[csr_array], index: ItemIndex, candidates: np.ndarray) -> list[np.ndarray]:
        """Return the scores that are linear in `histories`, from `weight_histories`, each shaped like `candidates`."""
        user_factors = self.low_rank.compute_user_factors(histories[0])
        scores = [
            gather_dense_product(user_factors, item_factors, candidates, start, stop)
            for item_factors in index.factors
            for start, stop in pairwise((0, *self.factor_bands))
        ]
        if self.recency_spans and self.recent_rank:
            recent_factors = self.low_rank.compute_user_factors(histories[1])
            for item_factors in index.factors:
                scores.append(gather_dense_product(recent_factors, item_factors, candidates, 0, self.recent_rank))
        for history in histories:
            scores += [gather_sparse_product(history, similarity, candidates) for similarity in index.similarities]
        if index.ease_weights.size:
            scores += [gather_square_product(history, index.ease_weights, candidates) for history in histories]
        for weights in index.next_item.regression_weights if index.next_item else ():
            scores += [gather_square_product(history, weights, candidates) for history in histories[1:]]
        return scores

    def compute(self, users: UserBatch, index: ItemIndex, candidates: np.ndarray) -> tuple[np.ndarray, int]:
        """Compute all features of `users` and their `candidates`, which index the items of `index`.

        Returns:
            The features, of shape (features, `candidates.size`), and the number of leading ones that are scores.
            Those of `score_histories` come first.
        """
        histories = self.weight_histories(users)
        history_lengths = count_row_entries(users.positives)[:, None]
        scores = self.score_histories(histories, index, candidates)
        factor_score = sum(scores[: len(self.factor_bands)])
        user_norms = np.linalg.norm(self.low_rank.compute_user_factors(users.positives), axis=1, keepdims=True)
        cosines = factor_score / user_norms.clip(1e-9) / index.factor_norms[candidates]
        context = [cosines, np.log1p(history_lengths), history_lengths == 0]

        popularity = np.exp(index.statistics[:, 0])[candidates]
        # Without the intercept, this is the profile's deviation from the mean user.
        profile_factors = multiply_sparse_dense(users.profiles, self.profile_regression.weights)
        rank = profile_factors.shape[1] if users.profiles.nnz else 0
        profile_score = gather_dense_product(profile_factors, index.factors[0], candidates, 0, rank)
        text_match = gather_sparse_product(users.tfidf, index.inverted_index, candidates)
        scores += [profile_score / np.sqrt(popularity), text_match, popularity]
        if index.next_item:
            next_item_scores, next_item_context = index.next_item.compute(users.interactions, candidates)
            scores += next_item_scores
            context += next_item_context

        recent = histories[1] if self.recency_spans else histories[0]
        user_means = multiply_sparse_dense(recent, self.item_statistics) / recent.sum(axis=1)[:, None].clip(1e-9)
        for statistic, user_mean in zip(index.statistics.T, user_means.T[..., None]):
            item_value = statistic[candidates]
            context += [item_value, user_mean, abs(item_value - user_mean) * (history_lengths > 0)]

        features = np.empty((len(scores) + len(context), *candidates.shape), np.float32)
        for row, values in zip(features, scores + context):
            row[:] = values
        return features.reshape(len(features), -1), len(scores)
