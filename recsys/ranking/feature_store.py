"""Fit everything that `Recommender` needs to compute features: factors, neighbourhoods and text regressions."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.numerics.topk import select_top_k
from authorlab.serialization.records import storable
from recsys.interactions import lookup_row_items
from recsys.linalg import compute_gram
from recsys.low_rank import LowRankConfig, LowRankModel
from recsys.ranking.candidates import multiply_pruned, to_sparse
from recsys.ranking.config import FeatureConfig, NeighborConfig, OrderConfig
from recsys.ranking.ease import solve_ease
from recsys.ranking.features import ItemIndex, RankingFeatures, UserBatch
from recsys.ranking.neighbors import compute_cooccurrence_neighbors, compute_transition_neighbors
from recsys.ranking.next_item.features import NextItemFeatures
from recsys.ratings.attributes import UserAttributes
from recsys.ridge import Ridge
from recsys.sparse import (
    binarize,
    count_row_entries,
    keep_largest_per_row,
    lookup_indices,
    normalize_rows,
    scale_matrix,
    select_rows,
    subsample_rows,
)
from recsys.tfidf import TextVectorizer, TfidfConfig, WordCounts, get_descriptions

QUANTILE_SAMPLE_SIZE = 100_000  # timestamps from which the percentiles of time are estimated


class FeatureStoreConfig(Protocol):
    """The parameter groups of `Recommender` that a `FeatureStore` reads."""

    features: FeatureConfig
    neighbors: NeighborConfig
    order: OrderConfig
    low_rank: LowRankConfig
    tfidf: TfidfConfig


@storable("recsys.FeatureStore")
@dataclass(frozen=True)
class FeatureStore:
    """The fitted inputs of the features, for known and new users and items.

    Attributes:
        features: Computes the features of user-item pairs.
        catalogue: The index of the training items.
        vectorizer: Converts texts to TF-IDF vectors.
        item_regression: Predicts an item's factors, followed by its statistics, from its TF-IDF vector.
        user_attributes: The users' attributes from the attribute table.
        text_users: The users whose texts are stored.
        user_tfidf: Their vectors, of shape (`text_users`, words). It has no columns if the data has no texts.
    """

    features: RankingFeatures
    catalogue: ItemIndex
    vectorizer: TextVectorizer
    item_regression: Ridge
    user_attributes: UserAttributes
    text_users: pd.Index
    user_tfidf: csr_array

    @classmethod
    def fit(
        cls,
        data: Corpus,
        interactions: csr_array,
        items: pd.Index,
        config: FeatureStoreConfig,
        context: Context,
        *,
        is_ordered: bool,
        next_item: NextItemFeatures | None = None,
        new_items_only: bool = False,
    ) -> Self:
        """Fit the store to training rows.

        Args:
            data: The positive interactions, with any texts, item table and attribute table.
            interactions: Their matrix, of shape (`data.authors`, `items`).
            items: The catalogue, in descending order of popularity.
            config: The parameters.
            context: The source of the random stream and the device.
            is_ordered: Whether to fit the features that need an order in time.
            next_item: The models of the next item. With them, short recency spans and transitions are added too.
            new_items_only: Whether to skip the parts that only score catalogue items.
        """
        settings = config.features
        rank = settings.rank // 2 if interactions.nnz > settings.large_data_size else settings.rank
        low_rank = LowRankModel.fit(interactions, rank, config.low_rank, context.rng(), context.device)
        trend_spans = settings.trend_spans if is_ordered and "timestamp" in data.rows else ()
        recency_spans = settings.recency_spans if is_ordered else ()
        if next_item:
            recency_spans += config.order.recency_spans
        statistics = _compute_item_statistics(data, items, low_rank.item_counts, trend_spans)

        row_counts = WordCounts.from_corpus(data)
        item_counts = (WordCounts.from_texts(get_descriptions(items, data)), row_counts.sum_by_item(data, items))
        user_counts = row_counts.sum_by_user(data, data.authors)
        vectorizer = TextVectorizer.fit(config.tfidf, *item_counts, user_counts)
        item_tfidf = vectorizer.transform(*item_counts)
        user_tfidf = vectorizer.transform(user_counts)
        if "text" not in data.rows:
            user_tfidf = user_tfidf[:, :0]
        targets = np.hstack([low_rank.item_factors, statistics])
        item_regression = Ridge.fit(item_tfidf, targets, settings.item_text_penalty, np.sign(low_rank.item_counts))

        attributes = UserAttributes.from_table(data)
        users = UserBatch(interactions, attributes.lookup(data.authors)[:-1], user_tfidf, settings.profile_word_weight)
        features = RankingFeatures(
            low_rank,
            statistics,
            _fit_profile_regression(users, low_rank, settings),
            recency_spans,
            settings.factor_bands,
            settings.recent_rank,
        )

        inverted_index = _build_inverted_index(item_tfidf, config.neighbors)
        factors = [low_rank.item_factors]
        similarities = []
        ease_weights = np.zeros((0, 0), np.float32)
        if not new_items_only:
            has_item_text = data.source.items is not None or "text" in data.rows
            if config.neighbors.cooccurrence_count:
                similarities.append(compute_cooccurrence_neighbors(interactions, config.neighbors))
            if is_ordered and config.neighbors.transition_count:
                similarities.append(compute_transition_neighbors(interactions, config.neighbors))
                if next_item:
                    similarities.append(compute_short_transitions(interactions, config))
            if has_item_text and config.neighbors.text_count:
                diagonal = eye_array(len(items), format="csr")
                similarities.append(_compute_text_neighbors(item_tfidf, inverted_index, diagonal, config.neighbors))
            if has_item_text and settings.text_factors:
                predicted = item_regression.predict(item_tfidf)
                factors.append(np.ascontiguousarray(predicted[:, : low_rank.item_factors.shape[1]]))
            if settings.ease_items:
                ease_weights = _fit_weighted_ease(interactions, settings, context.device)
        graph = _build_retrieval_graph(similarities, ease_weights, len(items), config.neighbors.retrieval_count)
        catalogue = ItemIndex(factors, statistics, ease_weights, similarities, graph, inverted_index, next_item)

        text_rows = np.flatnonzero(count_row_entries(user_tfidf))
        text_users = data.authors[text_rows]
        return cls(features, catalogue, vectorizer, item_regression, attributes, text_users, user_tfidf[text_rows])

    def replace_user_texts(self, data: Corpus) -> Self:
        """Return a copy whose users' text vectors are computed from `data`, with the vocabulary unchanged."""
        if not self.user_tfidf.shape[1]:
            return self
        return replace(self, text_users=data.authors, user_tfidf=self._transform_user_texts(data, data.authors))

    def build_user_batch(
        self, users: pd.Index, interactions: csr_array, corpora: list[Corpus], config: FeatureStoreConfig
    ) -> UserBatch:
        """Collect the interactions, attributes and texts of `users`.

        Args:
            users: The user of each row.
            interactions: Their interaction matrix over the catalogue.
            corpora: Further texts, which are added to the stored ones. The first may have new users' attributes.
            config: The parameters.
        """
        tfidf = select_rows(self.user_tfidf, lookup_indices(self.text_users, users)[:-1])
        for data in corpora:
            if "text" in data.rows and tfidf.shape[1]:
                tfidf = normalize_rows(csr_array(tfidf + self._transform_user_texts(data, users)))
        attributes = self.user_attributes.lookup(users, corpora[0].source.attributes)[:-1]
        return UserBatch(interactions, attributes, tfidf, config.features.profile_word_weight)

    def index_new_items(self, descriptions: pd.Series, config: FeatureStoreConfig) -> ItemIndex:
        """Build the index of items that have `descriptions` and no interactions."""
        tfidf = self.vectorizer.transform(WordCounts.from_texts(descriptions))
        predicted = self.item_regression.predict(tfidf)
        factors, statistics = map(np.ascontiguousarray, np.hsplit(predicted, [-self.catalogue.statistics.shape[1]]))
        no_exclusions = csr_array((len(descriptions), len(self.catalogue)))
        similarity = _compute_text_neighbors(tfidf, self.catalogue.inverted_index, no_exclusions, config.neighbors)
        inverted_index = _build_inverted_index(tfidf, config.neighbors)
        return ItemIndex([factors], statistics, np.zeros((0, 0), np.float32), [similarity], similarity, inverted_index)

    def _transform_user_texts(self, data: Corpus, users: pd.Index) -> csr_array:
        return self.vectorizer.transform(WordCounts.from_corpus(data).sum_by_user(data, users))


def compute_short_transitions(interactions: csr_array, config: FeatureStoreConfig) -> csr_array:
    """Return the transition neighbours over the short distances of `config.order`."""
    order = config.order
    short = replace(config.neighbors, transition_window=order.transition_window, transition_span=order.transition_span)
    return compute_transition_neighbors(interactions, short)


def _compute_item_statistics(
    data: Corpus, items: pd.Index, counts: np.ndarray, trend_spans: tuple[float, ...]
) -> np.ndarray:
    """Return log popularity relative to the mean row's item and, with `trend_spans`, the trends and the mean time."""
    statistics = [np.log((counts + 1) / np.average(counts + 1, weights=counts + 1e-9))]
    if trend_spans:
        item_indices = lookup_row_items(data, items)
        times = data.rows["timestamp"].to_numpy()[item_indices >= 0]
        item_indices = item_indices[item_indices >= 0]
        percentiles = np.quantile(times[:: len(times) // QUANTILE_SAMPLE_SIZE + 1], np.linspace(0, 1, 101))
        relative_times = np.searchsorted(percentiles, times, "right") / 100
        smoothed_counts = np.bincount(item_indices, minlength=len(items)) + 1
        for span in trend_spans:
            recency = np.exp((relative_times - 1) / span)
            recent_counts = np.bincount(item_indices, recency / recency.mean(), len(items))
            statistics.append(np.log((recent_counts + 1) / smoothed_counts))
        statistics.append((np.bincount(item_indices, relative_times, len(items)) + 0.5) / smoothed_counts)
    return np.column_stack(statistics).astype(np.float32)


def _fit_profile_regression(users: UserBatch, low_rank: LowRankModel, config: FeatureConfig) -> Ridge:
    """Regress the mean factors of a user's items on the user's attributes and text."""
    users = users[:: len(users) // config.profile_max_users + 1]
    counts = count_row_entries(users.positives)
    mean_factors = low_rank.compute_user_factors(users.positives) / counts.clip(1)[:, None]
    return Ridge.fit(users.profiles, mean_factors, config.profile_penalty, np.sign(counts))


def _fit_weighted_ease(interactions: csr_array, config: FeatureConfig, device: str) -> np.ndarray:
    """Fit EASE with users weighted by n^−½, and a penalty that grows with an item's count as under dropout."""
    interactions = subsample_rows(interactions, config.large_data_size)
    counts = count_row_entries(interactions).clip(1)
    user_weights = counts**-0.5 * counts.sum() / np.sqrt(counts).sum()
    gram = compute_gram(scale_matrix(binarize(interactions), user_weights**0.5)[:, : config.ease_items])
    return solve_ease(gram, config.ease_penalty + config.ease_dropout * gram.diagonal(), device)


def _build_inverted_index(tfidf: csr_array, config: NeighborConfig) -> csr_array:
    return keep_largest_per_row(tfidf.T.tocsr(), config.max_items_per_word)


def _compute_text_neighbors(
    tfidf: csr_array, inverted_index: csr_array, excluded: csr_array, config: NeighborConfig
) -> csr_array:
    """Return the squared cosines of each item's nearest catalogue items, of shape (catalogue items, items)."""
    return multiply_pruned(tfidf, inverted_index, excluded, config.text_count).power(2).T.tocsr()


def _build_retrieval_graph(
    similarities: list[csr_array], ease_weights: np.ndarray, item_count: int, neighbor_count: int
) -> csr_array:
    """Sum the row-normalised `similarities` and largest EASE weights, and keep each row's largest entries."""
    top_columns = select_top_k(ease_weights, neighbor_count)
    ease_graph = to_sparse(top_columns, np.take_along_axis(ease_weights, top_columns, axis=1), item_count)
    ease_graph.resize(item_count, item_count)
    normalized = (scale_matrix(graph, 1 / graph.sum(axis=1).clip(1e-30)) for graph in [*similarities, ease_graph])
    return keep_largest_per_row(csr_array(sum(normalized)), neighbor_count)
