"""The base class of the rating models. Each predicts μ + b_u + b_i + x_u·y_i, with its own b_u and x_u."""

from abc import abstractmethod
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, override

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt
from scipy.sparse import csr_array

from authorlab.core.capabilities import ItemVectors, Ratings, TopItems, TopItemsAmong
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus, Source
from authorlab.core.model import Model
from authorlab.numerics.rows import iter_row_blocks
from authorlab.splits.given import get_user_indices, is_rated
from authorlab.tasks.recommendation.rating_errors import require_varied_ratings
from recsys.interactions import build_interaction_matrix, lookup_row_items, lookup_row_users
from recsys.linalg import limit_blas_threads
from recsys.low_rank import LowRankConfig, LowRankModel
from recsys.ratings.listing import ItemBatch, ListingConfig, rank_by_probability, rank_by_rating
from recsys.recommendations import (
    build_item_table,
    build_recommendation_table,
    insert_titles,
    lookup_titles,
    resolve_titles,
)
from recsys.scale import RatingScale
from recsys.sparse import binarize, count_column_entries, lookup_indices, select_rows


class Basis(IntEnum):
    """The information about the user on which a prediction is based, in ascending order."""

    UNKNOWN_USER = 0
    ITEM_ALONE = 1
    ATTRIBUTES = 2
    RATINGS = 3


USER_BASIS_LABELS = ["unknown user", "item alone", "attributes", "ratings"]
BASIS_LABELS = [label + suffix for suffix in ("", ", unknown item", ", item text") for label in USER_BASIS_LABELS]


@dataclass(frozen=True)
class UserFactors:
    """The parameters of the queried users, followed by a row for the user index -1.

    Attributes:
        vectors: Each user's bias, then their factors.
        basis: Each user's `Basis`.
        cold_start_weights: The fraction of an item's `selection_bias` that applies to each user, or None for 0.
    """

    vectors: np.ndarray
    basis: np.ndarray
    cold_start_weights: np.ndarray | None = None


@dataclass
class RatingModel(Model, Ratings, TopItems, TopItemsAmong, ItemVectors):
    """A biased factor model of ratings, which also recommends items.

    Attributes:
        list_by: Whether recommendations are ranked by predicted `rating`, or by the `chance` of a positive interaction.
        implicit_rank: The number of latent factors of who rated what.
        low_rank: The parameters of that factorisation.
        listing: The parameters of `list_by=chance`.
        scale_: The scale of the training ratings.
        items_: The rated items.
        titles_: Their titles, or None without an item table.
        ratings_: The normalised training ratings, of shape (`authors_`, `items_`).
        low_rank_: The factors of who rated what. A model of format 1 has none.
        item_vectors_: Each item's bias and factors, followed by a row for unknown items.
    """

    list_by: Literal["chance", "rating"]
    implicit_rank: NonNegativeInt
    low_rank: LowRankConfig
    listing: ListingConfig

    scale_: RatingScale = field(init=False, repr=False)
    items_: pd.Index = field(init=False, repr=False)
    titles_: pd.Index | None = field(init=False, repr=False)
    ratings_: csr_array = field(init=False, repr=False)
    low_rank_: LowRankModel | None = field(init=False, repr=False)
    item_vectors_: np.ndarray = field(init=False, repr=False)

    @abstractmethod
    def compute_user_factors(self, data: Corpus, history: Corpus | None) -> dict[str, UserFactors]:
        """Return the parameters of `data.authors` by method, the primary one first. `history` has further ratings."""

    def store_ratings(self, data: Corpus, context: Context) -> None:
        """Set the fitted attributes of this class, except for `item_vectors_`."""
        items = data.require("item", "a rating model")
        is_usable = is_rated(data) & (items != "").to_numpy()
        ratings = data.rows["rating"].to_numpy()[is_usable]
        is_top_level = context.depth == 0
        if is_top_level:
            require_varied_ratings(ratings)
        self.scale_ = RatingScale.fit(ratings)
        names = items.cat.categories
        self.items_ = names[np.bincount(items.cat.codes.to_numpy()[is_usable], minlength=len(names)) > 0]
        self.titles_ = lookup_titles(self.items_, data)
        self.ratings_ = self.build_rating_matrix(data, data.authors)
        rank = self.implicit_rank if is_top_level else 0  # a nested fit never recommends
        with limit_blas_threads():
            # The child's name keys the random stream.
            self.low_rank_ = LowRankModel.fit(self.ratings_, rank, self.low_rank, context.child("tastes").rng())

    def build_rating_matrix(self, data: Corpus, users: pd.Index) -> csr_array:
        """Return the normalised ratings of shape (`users`, `items_`). A pair that is rated twice is stored twice."""
        user_indices = lookup_row_users(data, users)
        item_indices = lookup_row_items(data, self.items_)
        rows = np.flatnonzero(is_rated(data) & (user_indices >= 0) & (item_indices >= 0))
        rows = rows[np.argsort(user_indices[rows], kind="stable")]
        indptr = np.searchsorted(user_indices[rows], np.arange(len(users) + 1, dtype=np.int32)).astype(np.int32)
        values = self.scale_.normalize(data.rows["rating"].to_numpy()[rows])
        return csr_array((values, item_indices[rows], indptr), shape=(len(users), len(self.items_)))

    def get_training_ratings(self, users: pd.Index) -> csr_array:
        """Return the rows of `ratings_` for `users`, followed by an empty row."""
        return select_rows(self.ratings_, lookup_indices(self.authors_, users))

    def build_item_batch(self, names: pd.Index, descriptions: pd.Series | None) -> ItemBatch:
        """Return the parameters of the items `names`. A subclass may predict a new item's from `descriptions`."""
        return ItemBatch.build(self.items_.get_indexer(names), self.item_vectors_, self.low_rank_, self.listing)

    def index_query_items(self, data: Corpus) -> tuple[ItemBatch, np.ndarray]:
        """Return the distinct items of `data`, and each row's index among them."""
        item_indices, names = pd.factorize(data.require("item", "a rating model"))
        return self.build_item_batch(pd.Index(names, dtype=str), data.source.items), item_indices

    def build_prediction_table(
        self, users: UserFactors, items: ItemBatch, user_indices: np.ndarray, item_indices: np.ndarray
    ) -> pd.DataFrame:
        """Return the columns `predicted` and `basis` for pairs of indices into `users` and `items`."""
        item_basis = np.where(items.is_from_text, 2, items.indices < 0)
        codes = users.basis[user_indices] + len(USER_BASIS_LABELS) * item_basis[item_indices]
        predicted = predict_pairs(users.vectors, items.vectors, user_indices, item_indices)
        predicted += compute_selection_bias(users, items, user_indices, item_indices)
        basis = pd.Categorical.from_codes(codes, BASIS_LABELS)
        return pd.DataFrame({"predicted": self.scale_.to_ratings(predicted), "basis": basis})

    @override
    def ratings(self, data: Corpus, history: Corpus | None = None) -> dict[str, pd.DataFrame]:
        user_indices = get_user_indices(data)
        items, item_indices = self.index_query_items(data)
        return {
            method: self.build_prediction_table(users, items, user_indices, item_indices)
            for method, users in self.compute_user_factors(data, history).items()
        }

    @override
    def top_items(self, data: Corpus, count: int, history: Corpus | None = None) -> pd.DataFrame:
        return insert_titles(self._recommend(data, count, history, self.items_, None), self.items_, self.titles_)

    @override
    def top_items_among(
        self, data: Corpus, count: int, items: pd.Series, history: Corpus | None = None
    ) -> pd.DataFrame:
        table = self._recommend(data, count, history, items.index, items)
        return insert_titles(table, items.index, resolve_titles(items, self.items_, self.titles_))

    def _recommend(
        self, data: Corpus, count: int, history: Corpus | None, names: pd.Index, descriptions: pd.Series | None
    ) -> pd.DataFrame:
        """Rank the items `names` for `data.authors`, excluding those that each user has interacted with."""
        # A history without ratings is only implicit feedback.
        rated_history = history if history is not None and "rating" in history.rows else None
        users = self._compute_primary_factors(data, rated_history)
        items = self.build_item_batch(names, descriptions)
        all_items = self.items_.append(names.difference(self.items_))
        interactions = binarize(self.get_training_ratings(data.authors)[:-1])
        interactions.resize(len(data.authors), len(all_items))
        if history is not None:
            interactions = csr_array(interactions + build_interaction_matrix(history, data.authors, all_items))
        seen = interactions[:, all_items.get_indexer(names)]
        if self.list_by == "rating" or self.low_rank_ is None:
            top_indices, scores = rank_by_rating(users.vectors[:-1], items, seen, count)
        else:
            implicit_factors = self.low_rank_.compute_user_factors(binarize(interactions[:, : len(self.items_)]))
            implicit_factors *= self.low_rank_.spectral_filter
            rating_std = float(self.ratings_.data.std())
            top_indices, scores = rank_by_probability(
                users.vectors[:-1], implicit_factors, items, seen, count, rating_std, self.listing
            )
        rows, ranks = np.nonzero(np.isfinite(scores))
        table = build_recommendation_table(data.authors, names, top_indices, scores).drop(columns="score")
        return table.join(self.build_prediction_table(users, items, rows, top_indices[rows, ranks]))

    def _compute_primary_factors(self, data: Corpus, history: Corpus | None) -> UserFactors:
        return next(iter(self.compute_user_factors(data, history).values()))

    def export_user_vectors(self) -> np.ndarray:
        """Return each training user's bias and factors, in the units of the ratings."""
        users = Corpus(pd.DataFrame(), self.authors_, csr_array((0, len(self.authors_))), Source(pd.DataFrame(), 0))
        return self._to_rating_units(self._compute_primary_factors(users, None).vectors[:-1])

    @override
    def item_vectors(self) -> pd.DataFrame:
        vectors = self._to_rating_units(self.item_vectors_[:-1])
        return build_item_table(self.items_, self.titles_, count_column_entries(self.ratings_), vectors)

    def _to_rating_units(self, vectors: np.ndarray) -> np.ndarray:
        """Scale the bias by the rating unit and the factors by its square root."""
        exponents = np.full(vectors.shape[1], 0.5, np.float32)
        exponents[0] = 1
        return vectors * np.float32(self.scale_.unit) ** exponents


def compute_selection_bias(
    users: UserFactors, items: ItemBatch, user_indices: np.ndarray, item_indices: np.ndarray
) -> np.ndarray | float:
    """Return, for each pair, how much higher a cold-start user rates an item given that they selected it."""
    if users.cold_start_weights is None:
        return 0.0
    return users.cold_start_weights[user_indices] * items.selection_bias[item_indices]


def predict_pairs(
    user_vectors: np.ndarray, item_vectors: np.ndarray, user_indices: np.ndarray, item_indices: np.ndarray
) -> np.ndarray:
    """Return b_u + b_i + x_u·y_i for each pair of indices, where a vector is a bias followed by factors."""
    predicted = np.empty(len(user_indices), np.float32)
    for rows in iter_row_blocks(len(user_indices), 16 * user_vectors.shape[1]):
        users, items = user_vectors[user_indices[rows]], item_vectors[item_indices[rows]]
        predicted[rows] = users[:, 0] + items[:, 0] + np.einsum("nf,nf->n", users[:, 1:], items[:, 1:])
    return predicted
