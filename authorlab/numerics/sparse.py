"""Products and selections of sparse matrices."""

import numpy as np
from scipy.sparse import csr_array, vstack

from authorlab.numerics.jit import njit

DENSE_COLUMN_DENSITY = 0.08  # above this density, a column is faster through BLAS
MAX_DENSE_BLOCK_SIZE = 1 << 24  # elements; bounds memory


def select_entries(matrix: csr_array, mask: np.ndarray) -> csr_array:
    """Return `matrix` with only the stored entries under `mask`, which has the shape of `matrix.data`."""
    return csr_array(_select_entries(matrix.indptr, matrix.indices, matrix.data, mask), matrix.shape)


@njit(nogil=True)
def _select_entries(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    capacity = np.count_nonzero(mask) + 1  # every entry is written, which avoids an unpredictable branch
    new_values = np.empty(capacity, values.dtype)
    new_indices = np.empty(capacity, indices.dtype)
    new_indptr = np.zeros_like(indptr)
    count = 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            new_values[count] = values[entry]
            new_indices[count] = indices[entry]
            count += mask[entry]
        new_indptr[row + 1] = count
    return new_values[:count], new_indices[:count], new_indptr


def stack_used_columns(blocks: list[csr_array]) -> tuple[csr_array, np.ndarray]:
    """Stack the rows of `blocks` without the empty columns, and return the original index of each other column too."""
    stacked = vstack(blocks, format="csr")
    used_columns = _renumber_columns(stacked.indices, np.zeros(stacked.shape[1], np.int32))
    shape = (stacked.shape[0], len(used_columns))
    return csr_array((stacked.data, stacked.indices, stacked.indptr), shape), used_columns


@njit(nogil=True)
def _renumber_columns(indices: np.ndarray, new_indices: np.ndarray) -> np.ndarray:
    """Replace `indices` in place with their ranks, and return the distinct ones. `new_indices` is a zeroed buffer."""
    for index in indices:
        new_indices[np.uint64(index)] = 1
    used_columns = np.flatnonzero(new_indices).astype(np.int32)
    for rank, column in enumerate(used_columns):
        new_indices[column] = rank
    for entry in range(len(indices)):
        indices[entry] = new_indices[np.uint64(indices[entry])]
    return used_columns


def compute_sampled_product(pattern: csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Compute `left @ right.T` only at the stored entries of `pattern`.

    Args:
        pattern: A sparse matrix, (rows, columns), whose values are ignored.
        left: The row factors, (rows, rank).
        right: The column factors, (columns, rank).

    Returns:
        One value per stored entry, in the order of `pattern.data`.
    """
    left, right = (np.ascontiguousarray(factors, np.float32) for factors in (left, right))
    return _compute_dot_products(pattern.indptr.astype(np.int64), pattern.indices.astype(np.int32), left, right)


@njit(nogil=True, fastmath=True)
def _compute_dot_products(indptr: np.ndarray, indices: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left[row] · right[column]` for each entry of the CSR pattern (`indptr`, `indices`)."""
    products = np.empty(len(indices))
    for row in range(len(left)):
        for entry in range(indptr[row], indptr[row + 1]):
            left_row, right_row = left[row], right[indices[entry]]
            total = np.float32(0)
            for factor in range(len(left_row)):
                total += left_row[factor] * right_row[factor]
            products[entry] = total
    return products


def compute_gram_matrix(features: csr_array) -> np.ndarray:
    """Return `features @ features.T` as a dense array. Dense columns go through BLAS, and the others stay sparse."""
    row_count, column_count = features.shape
    is_dense = np.bincount(features.indices, minlength=column_count) > DENSE_COLUMN_DENSITY * row_count + 1
    gram = np.zeros((row_count, row_count), np.float32)
    csc = features.tocsc()
    _multiply_sparse_columns(
        gram, features.indptr, features.indices, features.data, is_dense, csc.indptr, csc.indices, csc.data
    )
    dense_columns = np.flatnonzero(is_dense)
    for columns in np.array_split(dense_columns, 1 + len(dense_columns) * row_count // MAX_DENSE_BLOCK_SIZE):
        block = csc[:, columns].toarray()
        gram += block @ block.T
    return gram


@njit(nogil=True)
def _multiply_sparse_columns(
    gram: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    is_dense: np.ndarray,
    csc_indptr: np.ndarray,
    csc_indices: np.ndarray,
    csc_values: np.ndarray,
) -> None:
    """Write the products over the columns that are not dense. Unsigned indices avoid Numba's wraparound check."""
    for row in range(len(gram)):
        gram_row = gram[row]
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = indices[entry], values[entry]
            if not is_dense[column]:
                for other in range(np.uint64(csc_indptr[column]), np.uint64(csc_indptr[column + 1])):
                    if csc_indices[other] > row:  # the upper triangle is a copy of the lower one
                        break
                    gram_row[np.uint32(csc_indices[other])] += value * csc_values[other]
        gram[:row, row] = gram_row[:row]
