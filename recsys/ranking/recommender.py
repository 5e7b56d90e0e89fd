"""A two-stage recommender over interactions, their order in time, texts and user attributes."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, override

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.capabilities import AuthorVectors, ItemVectors, Reasons
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.sequences import hash_names
from authorlab.splits.holdout import has_times
from authorlab.utils.devices import resolve_accelerator, resolve_device
from recsys.interactions import build_interaction_matrix, drop_negatives
from recsys.linalg import limit_blas_threads
from recsys.low_rank import LowRankConfig
from recsys.ranking.base import RankingModel
from recsys.ranking.config import (
    FeatureConfig,
    NeighborConfig,
    OrderConfig,
    RerankerConfig,
    RetrievalConfig,
    ValidationConfig,
)
from recsys.ranking.feature_store import FeatureStore, compute_short_transitions
from recsys.ranking.features import UserBatch
from recsys.ranking.next_item.detection import compute_order_z_score
from recsys.ranking.next_item.features import NextItemFeatures
from recsys.ranking.next_item.sasrec import require_order
from recsys.ranking.reranker import Reranker
from recsys.ranking.retrieval import CandidateGenerator, estimate_pool_size
from recsys.ranking.scoring import EXPLANATION_ITEM_COUNT, ItemScorer
from recsys.ranking.validation import sample_labeled_pairs, split_interactions, split_items
from recsys.recommendations import build_item_table, insert_titles, join_row_names, resolve_titles
from recsys.sequential.config import NetworkConfig, OptimizationConfig
from recsys.sequential.embedder import SequenceEmbedder
from recsys.sequential.item_texts import embed_item_texts
from recsys.sparse import binarize, count_row_entries, subsample_rows
from recsys.tfidf import TfidfConfig, get_descriptions

CPU_SECONDS_PER_PAIR = 3e-9

logger = logging.getLogger(__name__)


@dataclass
class Recommender(RankingModel, Reasons, AuthorVectors, ItemVectors):
    """Retrieves candidates, and scores each by the probability that it is among the user's next interactions.

    Several linear models each score a user-item pair (`RankingFeatures`), and a small network that is fitted to
    held-out training rows combines the scores (`Reranker`). docs/methods/ranking.md has the equations.

    Attributes:
        features: The parameters of the latent-factor, EASE, recency and text features.
        neighbors: The parameters of the item-item neighbourhoods.
        order: The parameters of the next-item features, and of the test that enables them.
        sasrec: Whether SASRec is trained too, as a source of candidates and scores.
        network: The parameters of SASRec's transformer.
        optimization: The parameters of SASRec's training.
        low_rank: The parameters of the truncated SVD.
        tfidf: The size limits of the text vectors.
        retrieval: The parameters of the candidate generator.
        reranker: The parameters of the network.
        validation: The parameters of the split to which the network is fitted.
        store_: The fitted inputs of the features.
        reranker_: The network for catalogue items.
        new_item_reranker_: The network for items that are known only by their text.
        pool_size_: The number of most popular items that retrieval scores by latent factors.
    """

    fits_encoder: ClassVar[bool] = True

    features: FeatureConfig
    neighbors: NeighborConfig
    order: OrderConfig
    sasrec: bool
    network: NetworkConfig
    optimization: OptimizationConfig
    low_rank: LowRankConfig
    tfidf: TfidfConfig
    retrieval: RetrievalConfig
    reranker: RerankerConfig
    validation: ValidationConfig

    store_: FeatureStore = field(init=False, repr=False)
    reranker_: Reranker = field(init=False, repr=False)
    new_item_reranker_: Reranker = field(init=False, repr=False)
    pool_size_: int = field(init=False, repr=False)

    @cached_property
    def _accelerator(self) -> str:
        """The accelerator for prediction. As a cache, the value that `fit` sets is not saved with the model."""
        return "auto"

    @property
    @override
    def uses_order(self) -> bool:
        return self.store_.catalogue.next_item is not None

    @override
    def build_catalogue(self, interacted_items: pd.Index, data: Corpus) -> pd.Index:
        if data.source.items is None:
            return interacted_items
        other_items = data.source.items.index.difference(interacted_items)
        return interacted_items.append(other_items[np.argsort(hash_names(other_items))])

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self._accelerator = context.accelerator
        is_final_fit = len(data) == len(data.source.rows)
        if self.sasrec:
            require_order(data, context)
        else:
            item_count = data.require("item", "a ranking model").nunique()
            context = context.resolve_accelerator(_estimate_dense_seconds(len(data.authors), item_count))
        data, interactions = self.store_interactions(data, context)
        with limit_blas_threads():
            self._fit_catalogue(data, interactions, is_final_fit, context)
            self._fit_new_item_reranker(data, context.child("items"))

    def _fit_catalogue(self, data: Corpus, interactions: csr_array, is_final_fit: bool, refit_context: Context) -> None:
        """Set `reranker_` and `pool_size_` from a validation split, and `store_` from all of `data` or nearly."""
        context = refit_context.child("rows")
        is_ordered = has_times(data) or self.file_order_
        split = split_interactions(data, is_final_fit, self.validation, context)
        train_matrix = split.build_train_matrix(data, interactions, self.items_)
        observed = split.build_observed_matrix(self.items_, self.validation.new_user_items, context)
        held_out = build_interaction_matrix(split.held_out, split.held_out.authors, self.items_)
        embedder = self._fit_sasrec(split.train, train_matrix, context.child("sasrec")) if self.sasrec else None
        uses_order = self.sasrec or (is_ordered and self._test_order(train_matrix, observed, held_out, context))

        def fit_store(rows: Corpus, matrix: csr_array, context: Context) -> FeatureStore:
            next_item = None
            if uses_order:
                sample = subsample_rows(matrix, self.features.large_data_size)
                next_item = NextItemFeatures.fit(sample, embedder, self.order, context.child("order"))
            return FeatureStore.fit(
                rows, matrix, self.items_, self, context, is_ordered=is_ordered, next_item=next_item
            )

        store = fit_store(split.train, train_matrix, context)
        users = store.build_user_batch(split.held_out.authors, observed, [split.observed], self)
        self.pool_size_ = estimate_pool_size(store.features, store.catalogue, users, self.retrieval)
        generator = CandidateGenerator(
            store.features, store.catalogue, self.retrieval, context.device, pool_size=self.pool_size_
        )
        self.reranker_ = self._fit_reranker(generator, users, observed, held_out, context)
        if len(split.train) >= (1 - self.validation.refit_fraction) * len(data):
            self.store_ = store.replace_user_texts(data)
        else:
            del store, generator  # frees their memory before the refit
            self.store_ = fit_store(data, interactions, refit_context)

    def _test_order(self, train: csr_array, observed: csr_array, held_out: csr_array, context: Context) -> bool:
        """Return whether a user's latest items predict `held_out` significantly better than random ones do."""
        if not self.neighbors.transition_count:
            return False
        transitions = compute_short_transitions(subsample_rows(train, self.features.large_data_size), self)
        rng = context.child("order").rng()
        z_score = compute_order_z_score(transitions, observed, held_out, self.order.test_span, self.order.test_k, rng)
        context.log({"order_z_score": z_score}, 0)
        return z_score >= self.order.min_z_score

    def _fit_sasrec(self, data: Corpus, interactions: csr_array, context: Context) -> SequenceEmbedder:
        embeddings = embed_item_texts(self.encoder, self.items_, data, self.network.dimensions, context)
        return SequenceEmbedder.fit(interactions, self.network, self.optimization, context, embeddings)

    def _fit_new_item_reranker(self, data: Corpus, context: Context) -> None:
        """Set `new_item_reranker_`, from a split that holds out entire items."""
        config = self.validation
        # Without text, new items are indistinguishable, and a few users suffice to estimate their base rate.
        max_user_count = config.max_users if len(self.store_.vectorizer.words) else config.max_users_without_text
        split = split_items(data, max_user_count, config.folds, context)
        user_names = split.held_out.authors
        known_items = self.items_[self.items_.isin(split.train.rows["item"].unique())]
        is_new = self.items_.isin(split.held_out.rows["item"].unique())
        new_items = self.items_[is_new] if is_new.any() else known_items
        train_matrix = build_interaction_matrix(split.train, split.train.authors, known_items, None, self.file_order_)
        is_ordered = has_times(data) or self.file_order_
        next_item = self.store_.catalogue.next_item  # unused for new items, but it adds the same recency spans
        store = FeatureStore.fit(
            split.train,
            train_matrix,
            known_items,
            self,
            context,
            is_ordered=is_ordered,
            next_item=next_item,
            new_items_only=True,
        )
        observed = build_interaction_matrix(split.observed, user_names, known_items, None, self.file_order_)
        users = store.build_user_batch(user_names, observed, [split.observed], self)
        index = store.index_new_items(_get_cold_start_texts(new_items, split.held_out), self)
        generator = CandidateGenerator(store.features, index, self.retrieval, context.device)
        held_out = build_interaction_matrix(split.held_out, user_names, new_items)
        reranker = self._fit_reranker(generator, users, csr_array(held_out.shape), held_out, context)
        # This split holds out all of an item's interactions, and the catalogue's split one in `folds`.
        self.new_item_reranker_ = reranker.scale_odds(1 / config.folds)

    def _fit_reranker(
        self, generator: CandidateGenerator, users: UserBatch, seen: csr_array, held_out: csr_array, context: Context
    ) -> Reranker:
        """Fit a reranker to tell the `held_out` items of `users` from the other candidates of `generator`."""
        context = context.child("mixer")  # the name keys the random streams
        pairs = sample_labeled_pairs(generator, users, seen, held_out, self.validation, context)
        return Reranker.fit(*pairs, self.reranker, context.rng())

    @override
    def top_items(self, data: Corpus, count: int, history: Corpus | None = None) -> pd.DataFrame:
        (scorer,) = self._build_scorers(data, count, None, history)
        return insert_titles(scorer.recommend(data.authors, count), self.items_, self.titles_)

    @override
    def top_items_among(
        self, data: Corpus, count: int, items: pd.Series, history: Corpus | None = None
    ) -> pd.DataFrame:
        scorers = self._build_scorers(data, count, items, history)
        table = pd.concat([scorer.recommend(data.authors, count) for scorer in scorers])
        user_indices = data.authors.get_indexer(table["author"])
        order = np.lexsort((-table["score"], user_indices))
        sorted_users = user_indices[order]
        ranks = np.arange(len(table)) - np.searchsorted(sorted_users, sorted_users) + 1
        table = table.iloc[order].assign(rank=ranks)[ranks <= count].reset_index(drop=True)
        return insert_titles(table, items.index, resolve_titles(items, self.items_, self.titles_))

    @override
    def reasons(
        self, data: Corpus, lists: pd.DataFrame, items: pd.Series | None = None, history: Corpus | None = None
    ) -> pd.DataFrame:
        if data.source.attributes is not None and not self.store_.user_attributes.encoders:
            logger.warning("Not using the attributes: the model was fitted without any.")
        user_indices = data.authors.get_indexer(lists["author"])
        positions = lists["rank"].to_numpy(int) - 1
        explanations = np.full((len(lists), EXPLANATION_ITEM_COUNT), -1)
        scorers = self._build_scorers(data, 0, items, history, warn=False)
        for scorer in scorers:
            item_indices = scorer.items.get_indexer(lists["item"])
            recommended = np.full((len(data.authors), positions.max(initial=0) + 1), -1, np.int32)
            recommended[user_indices, positions] = item_indices
            is_scored = item_indices >= 0
            explanations[is_scored] = scorer.explain(recommended)[user_indices, positions][is_scored]
        users = scorers[0].users
        has_input = [count_row_entries(matrix) > 0 for matrix in (users.positives, users.tfidf, users.attributes)]
        basis = np.select(has_input, ["history", "texts", "attributes"], "unknown user")
        table = pd.DataFrame({"basis": basis[user_indices], "because": join_row_names(self.items_, explanations)})
        if self.titles_ is not None:
            table["because_titles"] = join_row_names(self.titles_, explanations)
        return table

    @override
    def author_vectors(self) -> np.ndarray:
        return self.store_.features.low_rank.compute_user_factors(binarize(drop_negatives(self.interactions_)))

    @override
    def item_vectors(self) -> pd.DataFrame:
        low_rank = self.store_.features.low_rank
        return build_item_table(self.items_, self.titles_, low_rank.item_counts, low_rank.item_factors)

    def _build_scorers(
        self, data: Corpus, count: int, items: pd.Series | None, history: Corpus | None, warn: bool = True
    ) -> list[ItemScorer]:
        """Return a scorer of the catalogue or, given `items`, one of the known items and one of the new items."""
        store = self.store_
        cpu_seconds = _estimate_dense_seconds(len(data.authors), len(self.items_))
        device = resolve_device(resolve_accelerator(self._accelerator, cpu_seconds))
        all_items = self.items_ if items is None else self.items_.append(items.index.difference(self.items_))
        seen = self.gather_interactions(data.authors, history, all_items, warn)
        corpora = [data] if history is None else [data, history]
        users = store.build_user_batch(data.authors, seen[:, : len(self.items_)], corpora, self)
        if items is None:
            pool_size = self.pool_size_ + 2 * count
            generator = CandidateGenerator(store.features, store.catalogue, self.retrieval, device, pool_size=pool_size)
            return [ItemScorer(self.items_, generator, self.reranker_, users, seen)]
        indices = all_items.get_indexer(items.index)
        has_interactions = np.isin(indices, np.flatnonzero(store.features.low_rank.item_counts))
        # A bare id from the training item table is scored with the text that the catalogue stores.
        uses_stored_text = (indices < len(self.items_)) & (items == "").to_numpy()
        is_new = ~has_interactions & ~uses_stored_text
        blank_items = items.index[is_new & (items == "").to_numpy()]
        if warn and len(blank_items):
            logger.warning(f"New items with no text, which all tie ({blank_items[0]}): {len(blank_items):,}.")
        scorers = []
        if not is_new.all():
            allowed = np.sort(indices[~is_new])
            generator = CandidateGenerator(store.features, store.catalogue, self.retrieval, device, allowed=allowed)
            scorers.append(ItemScorer(self.items_, generator, self.reranker_, users, users.interactions))
        if is_new.any():
            index = store.index_new_items(items[is_new], self)
            generator = CandidateGenerator(store.features, index, self.retrieval, device)
            new_seen = seen[:, indices[is_new]]
            scorers.append(ItemScorer(items.index[is_new], generator, self.new_item_reranker_, users, new_seen))
        return scorers


def _get_cold_start_texts(items: pd.Index, held_out: Corpus) -> pd.Series:
    """Return the descriptions of `items`. Without an item table, an item's first review stands in for one."""
    if held_out.source.items is not None or "text" not in held_out.rows:
        return get_descriptions(items, held_out)
    reviews = held_out.rows[held_out.rows["text"] != ""].drop_duplicates("item")
    return pd.Series(reviews["text"].to_numpy(), reviews["item"].astype(str)).reindex(items, fill_value="")


def _estimate_dense_seconds(user_count: int, item_count: int) -> float:
    """Return the CPU time of scoring every pair by its factors, which is most of what a GPU would take over."""
    return CPU_SECONDS_PER_PAIR * user_count * item_count
