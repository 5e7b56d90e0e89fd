"""Recommenders as scikit-learn estimators, in which users and items are the indices of a matrix."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, issparse
from sklearn.utils.validation import check_array, check_is_fitted

from authorlab.core.capabilities import Ratings, TopItems
from authorlab.estimator import (
    Estimator,
    build_array_corpus,
    convert_tensor,
    to_categorical,
    to_names,
    validate_integers,
)
from authorlab.utils.errors import UserError
from recsys.recommendations import map_user_blocks

PADDING_INDEX = -1


class Recommender(Estimator):
    """An estimator that scores and recommends items for its training users.

    Attributes:
        user_count_: The number of rows of the training matrix.
        item_count_: The number of its columns.
    """

    ENCODER: ClassVar[dict[str, str]] = {"name": "none", "_target_": "authorlab.core.encoder.Encoder"}

    def recommend(self, user_indices: Any, k: int = 10) -> np.ndarray:
        """Return each user's top `k` items, best first, of shape (users, k).

        The user's training items are excluded, as are items without any interaction. A short list is padded with -1.
        """
        check_is_fitted(self)
        users = _validate_indices(user_indices, "user_indices", self.user_count_)
        if not isinstance(k, int | np.integer) or k < 1:
            raise UserError(f"k={k} is not allowed: it should be a positive integer")
        distinct_users, positions = np.unique(users, return_inverse=True)
        top_items = np.full((len(distinct_users), k), PADDING_INDEX)
        if len(users):
            query = build_array_corpus(len(distinct_users), distinct_users)
            table = self.pipeline_.call_encoded(TopItems.top_items, query, int(k))
            rows = np.searchsorted(distinct_users, table["author"].astype(int))
            top_items[rows, table["rank"] - 1] = table["item"].astype(int)
        return top_items[positions]

    def _fit_entries(self, entries: coo_array, **columns: np.ndarray) -> Any:
        """Fit to one row per stored entry, with further `columns` of `Corpus.rows`, and return the fitted model."""
        if not entries.nnz:
            raise UserError("X has no interaction")
        data = build_array_corpus(entries.nnz, entries.row, item=to_categorical(entries.col), **columns)
        model = self._fit_pipeline(data)
        self.user_count_, self.item_count_ = entries.shape
        return model

    def _validate_pairs(self, user_indices: Any, item_indices: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        users = _validate_indices(user_indices, "user_indices", self.user_count_)
        return users, _validate_indices(item_indices, "item_indices", self.item_count_, len(users))


@dataclass(kw_only=True, repr=False, eq=False)
class MF(Recommender):
    """Biased matrix factorisation by SGD (Koren et al., 2009): r̂ = μ + b_u + b_i + x_u·y_i.

    The attributes are in the units of the ratings, and are zero for a user or an item without ratings.

    Attributes:
        factors: The length of x and y.
        epochs: The number of passes over the ratings.
        learning_rate: The rate of the first epoch.
        decay: The factor by which the rate is multiplied after each epoch.
        batch_size: The number of ratings per update. None is 1 on the CPU, and chosen from the data on a GPU.
        factor_prior: The L2 penalty on the factors, times the mean number of ratings per user or per item.
        bias_prior: The same for the biases.
        list_by: Whether `recommend` ranks by predicted `rating`, or by the `chance` of a positive interaction.
        global_mean_: μ.
        user_biases_: b_u, of shape (users,).
        item_biases_: b_i, of shape (items,).
        user_factors_: x, of shape (users, factors).
        item_factors_: y, of shape (items, factors).

    Examples:
        >>> from scipy.sparse import csr_array
        >>> from recsys import MF
        >>> ratings = csr_array([[5, 1, 0], [5, 0, 4], [0, 1, 5]])
        >>> model = MF(factors=2, epochs=100).fit(ratings)
        >>> (model.predict([2, 1], [0, 1]) > 3.5).tolist()
        [True, False]
        >>> model.recommend([0], k=2).tolist()
        [[2, -1]]
    """

    MODEL = "mf"

    factors: int = 10
    epochs: int = 1000
    learning_rate: float = 0.01
    decay: float = 0.995
    batch_size: int | None = None
    factor_prior: float = 10.0
    bias_prior: float = 2.0
    list_by: str = "chance"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to `X`, of shape (users, items). Its stored entries, or if dense its non-zeros, are the ratings."""
        entries = _validate_matrix(X)
        model = self._fit_entries(entries, rating=entries.data)
        user_vectors = _scatter_rows(model.author_vectors(), model.authors_, self.user_count_)
        item_table = model.item_vectors()
        item_vectors = _scatter_rows(item_table.filter(like="vector_").to_numpy(), model.items_, self.item_count_)
        self.global_mean_ = model.scale_.mean
        self.user_biases_ = user_vectors[:, 0]
        self.item_biases_ = item_vectors[:, 0]
        self.user_factors_ = user_vectors[:, 1:]
        self.item_factors_ = item_vectors[:, 1:]
        return self

    def predict(self, user_indices: Any, item_indices: Any) -> np.ndarray:
        """Return the rating of each (user, item) pair, clipped to the range of the training ratings."""
        users, items = self._validate_pairs(user_indices, item_indices)
        pairs = build_array_corpus(len(users), users, item=to_categorical(items))
        return self.pipeline_.call_encoded(Ratings.ratings, pairs)["predicted"].to_numpy(copy=True)


class RankingEstimator(Recommender):
    """A recommender that scores every item from a user's history."""

    def predict(self, user_indices: Any, item_indices: Any) -> np.ndarray:
        """Return the score of each (user, item) pair. Scores order the items of one user."""
        users, items = self._validate_pairs(user_indices, item_indices)
        model: Any = self.pipeline_.model
        distinct_users, rows = np.unique(users, return_inverse=True)
        columns = _scatter_rows(np.arange(1, len(model.items_) + 1), model.items_, self.item_count_)[items] - 1
        histories = model.weight_history(model.gather_interactions(to_names(distinct_users), None, model.items_))
        pair_order = np.argsort(rows, kind="stable")
        offsets = np.append(0, np.bincount(rows).cumsum())
        scores = np.empty(len(users), np.float32)

        def score_block(block: slice) -> None:
            pairs = pair_order[offsets[block.start] : offsets[block.stop]]
            scores[pairs] = model.score_items(histories[block])[rows[pairs] - block.start, columns[pairs]]

        map_user_blocks(len(distinct_users), len(model.items_), score_block)
        scores[columns < 0] = model.new_item_score
        return scores


@dataclass(kw_only=True, repr=False, eq=False)
class EASE(RankingEstimator):
    """EASE (Steck, 2019): scores are XB, where B minimises ‖X − XB‖² + λ‖B‖² with a zero diagonal.

    Attributes:
        penalty: λ, or None to select it on held-out interactions.
        penalty_: The λ that was used.

    Examples:
        >>> from scipy.sparse import csr_array
        >>> from recsys import EASE
        >>> interactions = csr_array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0]])
        >>> EASE(penalty=1.0).fit(interactions).recommend([3], k=1).tolist()
        [[1]]
    """

    MODEL = "ease"

    penalty: float | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to `X`, of shape (users, items), in which every positive entry is one interaction."""
        entries = _validate_matrix(X)
        if entries.data.min(initial=0) < 0:
            raise UserError(f"X must be non-negative, and contains {entries.data.min():g}")
        entries.eliminate_zeros()
        self.penalty_ = self._fit_entries(entries).penalty_
        return self

    @property
    def weights_(self) -> np.ndarray:
        """A copy of B, of shape (items, items)."""
        check_is_fitted(self)
        model: Any = self.pipeline_.model
        weights = np.zeros((self.item_count_, self.item_count_), np.float32)
        item_indices = model.items_.astype(int)
        weights[np.ix_(item_indices, item_indices)] = model.weights_
        return weights


@dataclass(kw_only=True, repr=False, eq=False)
class SASRec(RankingEstimator):
    """SASRec (Kang and McAuley, 2018): item i scores h·e_i + b_i, for a causal transformer's last state h.

    Attributes:
        network: Changes to the defaults of the transformer, such as `{"dimensions": 32, "blocks": 1}`.
        optimization: Changes to the defaults of training, such as `{"epochs": 20, "learning_rate": 0.001}`.
        item_embeddings_: e, of shape (items, dimensions). It is zero for an item without interactions.
        item_biases_: b, of shape (items,).

    Examples:
        >>> from recsys import SASRec
        >>> sequences = [[(start + step) % 8 for step in range(5)] for start in range(32)]
        >>> model = SASRec(network={"dimensions": 16, "blocks": 1}, optimization={"epochs": 8}).fit(sequences)
        >>> model.recommend([0, 1], k=1).tolist()
        [[5], [6]]
    """

    MODEL = "sasrec"

    network: dict[str, Any] | None = None
    optimization: dict[str, Any] | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to each user's items in order. A repeated item counts at its latest position only.

        Args:
            X: One sequence of item indices per user, oldest first, in which -1 is padding. Alternatively, a sparse
                matrix of shape (users, items) whose stored entries are timestamps.
            y: Ignored.

        Returns:
            This estimator.
        """
        X = convert_tensor(X)
        entries = _validate_matrix(X) if issparse(X) else _build_position_matrix(X)
        model = self._fit_entries(entries, timestamp=entries.data)
        self.item_embeddings_ = _scatter_rows(model.embedder_.item_embeddings, model.items_, self.item_count_)
        self.item_biases_ = _scatter_rows(model.embedder_.weights["item_biases"], model.items_, self.item_count_)
        return self


def _validate_matrix(X: Any) -> coo_array:
    """Return a float64 copy of the finite matrix `X`, with its entries sorted by user and item."""
    matrix = csr_array(check_array(convert_tensor(X), accept_sparse="csr", dtype=float, input_name="X"), copy=True)
    matrix.sum_duplicates()
    return matrix.tocoo()


def _build_position_matrix(sequences: Any) -> coo_array:
    """Return a users × items matrix with one entry per element of `sequences`, whose value increases with position."""
    rows = [validate_integers(sequence, f"X[{user}]") for user, sequence in enumerate(sequences)]
    items = np.concatenate([np.empty(0, np.int64), *rows])
    if items.min(initial=0) < PADDING_INDEX:
        raise UserError(f"X must contain item indices, or -1 for padding, and contains {items.min()}")
    users = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    positions = np.flatnonzero(items != PADDING_INDEX)
    shape = (len(rows), items.max(initial=0) + 1)
    return coo_array((positions.astype(float), (users[positions], items[positions])), shape=shape)


def _validate_indices(values: Any, name: str, size: int, length: int | None = None) -> np.ndarray:
    indices = validate_integers(values, name, length)
    if len(invalid := indices[(indices < 0) | (indices >= size)]):
        raise UserError(f"{name} contains {invalid[0]}, which is outside the training range 0 to {size - 1}")
    return indices


def _scatter_rows(values: np.ndarray, names: pd.Index, row_count: int) -> np.ndarray:
    """Return `row_count` rows, with each row of `values` at the index that is its name, and zeros elsewhere."""
    rows = np.zeros((row_count, *values.shape[1:]), values.dtype)
    rows[names.astype(int)] = values
    return rows
