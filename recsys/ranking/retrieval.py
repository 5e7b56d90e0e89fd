"""Retrieve the few candidate items per user that the reranker scores."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.topk import select_top_k
from authorlab.utils.devices import to_device
from recsys.ranking.candidates import merge_candidates, retrieve_dense, retrieve_sparse
from recsys.ranking.config import RetrievalConfig
from recsys.ranking.features import ItemIndex, RankingFeatures, UserBatch
from recsys.sparse import count_row_entries, scale_matrix


class CandidateGenerator:
    """Retrieves candidates by latent-factor score, by item neighbourhood and by text match.

    Args:
        features: The user side of the scores.
        index: The items.
        config: The parameters.
        device: The device of the latent-factor product.
        allowed: The ascending indices of the items that may be retrieved, or None for all.
        pool_size: The number of leading items that are scored by latent factors, or None for all.
    """

    def __init__(
        self,
        features: RankingFeatures,
        index: ItemIndex,
        config: RetrievalConfig,
        device: str,
        *,
        allowed: np.ndarray | None = None,
        pool_size: int | None = None,
    ) -> None:
        self.features = features
        self.index = index
        self.config = config
        self.device = device
        self.pool = np.arange(len(index))
        self.graph = index.retrieval_graph
        self.inverted_index = index.inverted_index
        self.is_allowed = np.ones(len(index), bool) if allowed is None else np.isin(self.pool, allowed)
        if allowed is not None:
            self.pool = allowed
            self.graph = scale_matrix(self.graph, column_weights=self.is_allowed)
            self.inverted_index = scale_matrix(self.inverted_index, column_weights=self.is_allowed)
        self.pool = self.pool[:pool_size]
        self.item_vectors = to_device(_build_item_vectors(index, self.pool), device)

    def retrieve(self, users: UserBatch, seen: csr_array, min_count: int) -> np.ndarray:
        """Return a candidate array that excludes `seen`, with at least `min_count` items for a user who has them."""
        config = self.config
        weighted_histories = self.features.weight_histories(users)
        histories = _combine_histories(weighted_histories)
        queries = _build_query_vectors(self.features, users, histories, config)
        factor_count = max(min_count, config.factor_candidates)
        pool_indices = retrieve_dense(queries, self.item_vectors, seen[:, self.pool], factor_count, self.device)
        candidates = [np.append(self.pool, -1)[pool_indices]]
        if config.neighbor_candidates:
            neighbor_count = max(min_count, config.neighbor_candidates)
            candidates.append(retrieve_sparse(histories, self.graph, seen, neighbor_count)[0])
        if config.text_candidates and users.tfidf.shape[1]:
            candidates.append(retrieve_sparse(users.tfidf, self.inverted_index, seen, config.text_candidates)[0])
        if next_item := self.index.next_item:
            candidates.append(retrieve_sparse(weighted_histories[-1], self.graph, seen, next_item.candidate_count)[0])
            candidates += next_item.retrieve(users.interactions, self.is_allowed)
        return merge_candidates(*candidates)


def estimate_pool_size(
    features: RankingFeatures, catalogue: ItemIndex, users: UserBatch, config: RetrievalConfig
) -> int:
    """Return how many of the most popular items contain `config.pool_coverage` of the top items of sampled users."""
    users = users[:: len(users) // config.probe_users + 1]
    queries = _build_query_vectors(features, users, _combine_histories(features.weight_histories(users)), config)
    item_vectors = _build_item_vectors(catalogue, np.arange(len(catalogue)))
    top_items = select_top_k(queries @ item_vectors.T, config.probe_items)
    if not top_items.size:
        return config.min_pool_size
    return max(config.min_pool_size, int(np.quantile(top_items, config.pool_coverage)))


def _combine_histories(histories: list[csr_array]) -> csr_array:
    """Sum the weightings of the histories, each scaled to a row sum of at most 1."""
    return csr_array(sum(scale_matrix(history, 1 / history.sum(axis=1).clip(1)) for history in histories))


def _build_query_vectors(
    features: RankingFeatures, users: UserBatch, histories: csr_array, config: RetrievalConfig
) -> np.ndarray:
    """Return user factors and a popularity weight. The shorter the history, the more profile and popularity count."""
    low_rank = features.low_rank
    prior_weight = 1 / (1 + count_row_entries(users.positives)[:, None])
    profile_factors = features.profile_regression.predict(users.profiles)
    factors = low_rank.compute_user_factors(histories) + prior_weight * profile_factors
    popularity_weight = config.popularity_weight * low_rank.item_counts.max() / low_rank.item_counts.sum()
    return np.hstack([factors * low_rank.spectral_filter, prior_weight * popularity_weight])


def _build_item_vectors(index: ItemIndex, pool: np.ndarray) -> np.ndarray:
    """Return the factors of the items in `pool`, followed by their popularity times their first trend, if any."""
    popularity = np.exp(index.statistics[pool, :2].sum(axis=1, keepdims=True))
    return np.hstack([index.factors[0][pool], popularity], dtype=np.float32)
