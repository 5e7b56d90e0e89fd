"""Store and apply the sparse weights of a linear classifier."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.streaming import SparseRows, iter_blocks
from authorlab.utils.threads import map_in_threads

DENSE_ROW_DENSITY = 0.2  # above this density, a feature's weights are faster as a dense row
ROWS_PER_TASK = 256
QUANTILE_SAMPLE_ROW_COUNT = 8000


@dataclass(frozen=True)
class LinearScorer:
    """A linear classifier on sparse features.

    Attributes:
        weights: The weights, (features, classes), with sorted indices.
        intercept: The intercepts, (classes,).
    """

    weights: csr_array
    intercept: np.ndarray

    def compute_scores(self, features: SparseRows) -> np.ndarray:
        """Return `features @ weights + intercept` as a dense array, (rows, classes)."""
        scores = np.empty((features.shape[0], len(self.intercept)), np.float32)
        for rows, block in iter_blocks(features):
            self._write_scores(block, scores[rows])
        return scores

    def compute_contributions(self, features: csr_array, classes: np.ndarray) -> np.ndarray:
        """Return value × weight for each stored entry of `features`, under its row's element of `classes`."""
        if not features.nnz:
            return features.data
        return features.data * self.weights[features.indices, np.repeat(classes, np.diff(features.indptr))]

    def _write_scores(self, features: csr_array, scores: np.ndarray) -> None:
        arrays = [part for matrix in (features, self.weights) for part in (matrix.indptr, matrix.indices, matrix.data)]
        dense_indices, dense_rows = self._dense_rows

        def score_rows(start: int) -> None:
            scores[start : start + ROWS_PER_TASK] = self.intercept
            _add_products(start, start + ROWS_PER_TASK, scores, *arrays, dense_indices, dense_rows)

        map_in_threads(score_rows, range(0, len(scores), ROWS_PER_TASK))

    @cached_property
    def _dense_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's index among the rows that have a dense copy, or −1; and those copies."""
        is_dense = np.diff(self.weights.indptr) > max(DENSE_ROW_DENSITY * self.weights.shape[1], 16)
        return np.where(is_dense, is_dense.cumsum() - 1, -1).astype(np.int32), self.weights[is_dense].toarray()


def prune_weights(weights: np.ndarray, count: int) -> csr_array:
    """Return about `count` entries of the matrix `weights`, those of the largest magnitude, as a sparse matrix."""
    sample = np.abs(weights[:: 1 + len(weights) // QUANTILE_SAMPLE_ROW_COUNT])
    threshold = np.quantile(sample, 1 - count / weights.size) if count < weights.size else 0
    return csr_array(_select_above(weights, np.float32(threshold)), weights.shape)


@njit(nogil=True)
def _select_above(weights: np.ndarray, threshold: np.float32) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return CSR arrays of the entries above `threshold` in magnitude, without an unpredictable branch."""
    values = np.empty(weights.size + 1, np.float32)
    indices = np.empty(weights.size + 1, np.int32)
    indptr = np.zeros(len(weights) + 1, np.int32)
    count = 0
    for row in range(len(weights)):
        for column in range(weights.shape[1]):
            values[count] = weights[row, column]
            indices[count] = column
            count += abs(weights[row, column]) > threshold
        indptr[row + 1] = count
    return values[:count].copy(), indices[:count].copy(), indptr


@njit(nogil=True)
def _add_products(
    start: int,
    stop: int,
    scores: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    weight_indptr: np.ndarray,
    weight_classes: np.ndarray,
    weights: np.ndarray,
    dense_indices: np.ndarray,
    dense_rows: np.ndarray,
) -> None:
    """Add features × weights to the rows `start:stop` of `scores`."""
    for row in range(start, min(stop, len(scores))):
        row_scores = scores[row]
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = indices[entry], values[entry]
            if dense_indices[column] >= 0:
                dense_row = dense_rows[dense_indices[column]]
                for label in range(len(row_scores)):
                    row_scores[label] += value * dense_row[label]
            else:
                for index in range(np.uint64(weight_indptr[column]), np.uint64(weight_indptr[column + 1])):
                    row_scores[np.uint32(weight_classes[index])] += value * weights[index]
