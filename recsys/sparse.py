"""Indexing, counting and scaling for float32 CSR matrices."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit


def lookup_indices(vocabulary: pd.Index, names: pd.Index) -> np.ndarray:
    """Return the index in `vocabulary` of each of `names`, or -1, followed by one more -1.

    The extra entry lets the result be indexed by codes in which -1 already marks a missing value.
    """
    indices = np.arange(len(names)) if vocabulary is names else vocabulary.get_indexer(names)
    return np.append(indices, -1).astype(np.int32)


def get_csr_arrays(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `indptr` (int64), `indices` (uint32) and `data` (float32), the types that the kernels are compiled for."""
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.int64), indices, matrix.data.astype(np.float32, copy=False)


def get_row_indices(matrix: csr_array) -> np.ndarray:
    """Return the row index of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def select_rows(matrix: csr_array, row_indices: np.ndarray) -> csr_array:
    """Return the rows at `row_indices`, where the index -1 selects an empty row."""
    indptr = np.append(matrix.indptr, matrix.indptr[-1])
    padded = csr_array((matrix.data, matrix.indices, indptr), shape=(matrix.shape[0] + 1, matrix.shape[1]))
    return padded[row_indices]


def subsample_rows(matrix: csr_array, max_entry_count: int) -> csr_array:
    """Return evenly spaced rows that together store at most about `max_entry_count` entries."""
    if matrix.nnz <= max_entry_count:
        return matrix
    return matrix[:: matrix.nnz // max_entry_count + 1]


def replace_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Return a matrix that shares the sparsity pattern of `matrix` and stores `values`."""
    return csr_array((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape)


def binarize(matrix: csr_array) -> csr_array:
    """Return `matrix` with every stored entry set to 1."""
    return replace_values(matrix, np.ones(matrix.nnz, np.float32))


def scale_matrix(
    matrix: csr_array, row_weights: np.ndarray | None = None, column_weights: np.ndarray | None = None
) -> csr_array:
    """Return diag(`row_weights`) @ `matrix` @ diag(`column_weights`), where None is the identity."""
    values = matrix.data.astype(np.float32)
    if row_weights is not None:
        values *= np.repeat(row_weights.astype(np.float32), np.diff(matrix.indptr))
    if column_weights is not None:
        values *= column_weights.astype(np.float32)[matrix.indices]
    return replace_values(matrix, values)


def normalize_rows(matrix: csr_array) -> csr_array:
    """Scale each non-empty row to unit L2 norm."""
    return scale_matrix(matrix, matrix.power(2).sum(axis=1).clip(1e-30) ** -0.5)


def count_row_entries(matrix: csr_array) -> np.ndarray:
    """Return the number of stored entries in each row, as float32."""
    return np.diff(matrix.indptr).astype(np.float32)


def count_column_entries(matrix: csr_array) -> np.ndarray:
    """Return the number of stored entries in each column, as float32."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1]).astype(np.float32)


def keep_largest_per_row(matrix: csr_array, count: int) -> csr_array:
    """Return `matrix` with only the `count` largest entries of each row. Ties go to the lower column index."""
    matrix = matrix.sorted_indices()
    indptr, _, values = get_csr_arrays(matrix)
    matrix.data *= _mask_largest(indptr, values, count)
    matrix.eliminate_zeros()
    return matrix


@njit(nogil=True)
def _mask_largest(indptr: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return a mask of the `count` largest `values` in each CSR row. Earlier entries win ties."""
    mask = np.ones(len(values), np.bool_)
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        if stop - start > count:
            mask[start + np.argsort(-values[start:stop], kind="mergesort")[count:]] = False
    return mask
