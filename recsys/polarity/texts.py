"""Rated texts grouped by user, and sparse products with per-user weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.numerics.jit import njit
from authorlab.splits.given import get_user_indices, is_rated
from authorlab.splits.groups import get_group_ids
from authorlab.utils.threads import get_thread_count, map_in_threads
from recsys.scale import RatingScale


def get_features(data: Corpus) -> csr_array:
    """Return the encoder's features as a float32 CSR matrix of shape (texts, features)."""
    return csr_array(data.features, dtype=np.float32)


@dataclass(frozen=True)
class RatedTexts:
    """The rated rows of a corpus, sorted stably by user.

    Attributes:
        features: The features of all rows of the corpus, rated or not.
        rows: The corpus row of each rated text.
        user_indices: The user of each rated text.
        offsets: User u has the rated texts `offsets[u]:offsets[u + 1]`.
        targets: The normalised ratings.
        scale: Their scale.
        group_leaders: For each rated text, the first one of its group, which must share its fold.
    """

    features: csr_array
    rows: np.ndarray
    user_indices: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray
    scale: RatingScale
    group_leaders: np.ndarray

    @classmethod
    def from_corpus(cls, data: Corpus) -> Self:
        """Collect the rated rows of the encoded corpus `data`."""
        row_users = get_user_indices(data)
        rows = np.flatnonzero(is_rated(data))
        rows = rows[np.argsort(row_users[rows], kind="stable")]
        ratings = data.rows["rating"].to_numpy()[rows]
        scale = RatingScale.fit(ratings)
        offsets = np.searchsorted(row_users[rows], np.arange(len(data.authors) + 1))
        _, leaders, groups = np.unique(get_group_ids(data)[rows], return_index=True, return_inverse=True)
        return cls(get_features(data), rows, row_users[rows], offsets, scale.normalize(ratings), scale, leaders[groups])

    @property
    def counts(self) -> np.ndarray:
        """The number of rated texts of each user."""
        return np.diff(self.offsets)

    def assign_folds(self, fold_count: int) -> np.ndarray:
        """Return a fold for each rated text, round-robin within each user and independent of other users."""
        first_texts = self.offsets[self.user_indices]
        # Users with fewer texts than folds start at a pseudo-random fold: the feature count of their first text.
        shifts = np.diff(self.features.indptr)[self.rows][first_texts] * (self.counts[self.user_indices] < fold_count)
        positions = np.arange(len(self.rows)) - first_texts + shifts
        return positions[self.group_leaders] % fold_count

    def sum_by_user(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, which has one entry or row per rated text, over each user's texts."""
        text_count = len(self.rows)
        shape = (len(self.counts), text_count)
        return csr_array((np.ones(text_count), np.arange(text_count), self.offsets), shape) @ values

    def map_users[Result](
        self, users: np.ndarray, function: Callable[[int, csr_array, np.ndarray], Result]
    ) -> list[Result]:
        """Call `function(user, features, columns)` in threads, with the user's features restricted to `columns`."""
        csr_arrays = (self.features.indptr, self.features.indices, self.features.data)

        def process_chunk(chunk: np.ndarray) -> list[Result]:
            scratch = np.full(self.features.shape[1], -1, np.int32)
            results = []
            for user in chunk:
                rows = self.rows[self.offsets[user] : self.offsets[user + 1]]
                values, indices, indptr, columns = _extract_local_matrix(*csr_arrays, rows, scratch)
                results.append(function(user, csr_array((values, indices, indptr), (len(rows), len(columns))), columns))
            return results

        chunks = np.array_split(users, 4 * get_thread_count())
        return [result for results in map_in_threads(process_chunk, chunks) for result in results]


def stack_weights(blocks: list[tuple[np.ndarray, np.ndarray]], feature_count: int) -> csr_array:
    """Stack (columns, weights) blocks, with weights of shape (columns, outputs), into one sparse row per output."""
    values = np.concatenate([np.empty(0, np.float32), *(weights.T.ravel() for _, weights in blocks)])
    row_columns = [columns for columns, weights in blocks for _ in range(weights.shape[1])]
    indices = np.concatenate([np.empty(0, np.int32), *row_columns])
    indptr = np.cumsum([0, *map(len, row_columns)], dtype=np.int32 if len(values) < 2**31 else np.int64)
    matrix = csr_array((values, indices, indptr), (len(row_columns), feature_count))
    matrix.eliminate_zeros()
    return matrix


def multiply_paired_rows(features: csr_array, weights: csr_array, weight_rows: np.ndarray) -> np.ndarray:
    """Return the dot product of each row of `features` with its row of `weights`, or 0 where `weight_rows` is -1."""
    arrays = [array for matrix in (features, weights) for array in (matrix.indptr, matrix.indices, matrix.data)]
    return _multiply_paired_rows(*arrays, weight_rows.astype(np.int64), np.argsort(weight_rows), features.shape[1])


@njit(nogil=True)
def _extract_local_matrix(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, rows: np.ndarray, local_index: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR arrays of `rows` with the columns renumbered by first occurrence, and the original columns.

    The result is thereby independent of the rest of the vocabulary. `local_index` is scratch space filled with -1.
    """
    local_indptr = np.zeros(len(rows) + 1, np.int32)
    for position, row in enumerate(rows):
        local_indptr[position + 1] = local_indptr[position] + indptr[row + 1] - indptr[row]
    size = local_indptr[-1]
    column_count = entry_count = 0
    local_values = np.empty(size, np.float32)
    local_columns = np.empty(size, np.int32)
    used_columns = np.empty(size, np.int32)
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            column = np.uint32(columns[entry])
            is_new = local_index[column] < 0
            local_index[column] = local_columns[entry_count] = column_count if is_new else local_index[column]
            local_values[entry_count] = values[entry]
            used_columns[column_count] = column
            column_count += is_new
            entry_count += 1
    for column in used_columns[:column_count]:
        local_index[column] = -1
    return local_values, local_columns, local_indptr, used_columns[:column_count].copy()


@njit(nogil=True)
def _multiply_paired_rows(
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weight_indptr: np.ndarray,
    weight_columns: np.ndarray,
    weights: np.ndarray,
    weight_rows: np.ndarray,
    order: np.ndarray,
    width: int,
) -> np.ndarray:
    """Return each CSR row's dot product with its row `weight_rows` of the CSR weights. `order` groups equal ones."""
    products = np.zeros(len(weight_rows), np.float32)
    dense = np.zeros(width, np.float32)  # the weight row `current`
    current = -1
    for row in order:
        if weight_rows[row] < 0:
            continue
        if weight_rows[row] != current:
            if current >= 0:
                for entry in range(weight_indptr[current], weight_indptr[current + 1]):
                    dense[weight_columns[entry]] = 0
            current = weight_rows[row]
            for entry in range(weight_indptr[current], weight_indptr[current + 1]):
                dense[weight_columns[entry]] = weights[entry]
        for entry in range(indptr[row], indptr[row + 1]):
            products[row] += values[entry] * dense[columns[entry]]
    return products
