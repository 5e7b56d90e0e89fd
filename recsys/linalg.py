"""Single-precision matrix products and factorisations for the recommenders."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits
lazy import torch

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, allocate_aligned, broadcast, load, pad_to_lanes, prefetch, store
from authorlab.utils.devices import to_device, to_numpy
from authorlab.utils.threads import map_in_threads
from recsys.sparse import get_csr_arrays, subsample_rows

ROWS_PER_TASK = 256  # rows that one thread processes at a time
COLUMNS_PER_TASK = 2 * LANE_COUNT  # a block of this many basis columns stays in the cache
PREFETCH_DISTANCE = 12  # entries between prefetching a row and using it
FULL_PASS_COUNT = 2  # the last passes of the SVD, which are never subsampled
RANK_TOLERANCE = 1e-10  # eigenvalues below this fraction of the largest are rounding error


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread: its rounding depends on the thread count, and an iterative fit amplifies that."""
    return threadpool_limits(1, "blas")


def invert_positive_definite(lower: np.ndarray, device: str = "cpu") -> np.ndarray:
    """Invert a positive definite matrix by Cholesky factorisation.

    Args:
        lower: The matrix's lower triangle, of shape (n, n). It may be overwritten.
        device: The device that computes the inverse.

    Returns:
        The full symmetric inverse.

    Raises:
        np.linalg.LinAlgError: If the matrix is not positive definite, on any device.
    """
    if device == "cpu":
        factor, error_code = lapack.spotrf(lower.T, overwrite_a=True, clean=False)
    else:
        factor, error_code = torch.linalg.cholesky_ex(to_device(lower, device))
    if error_code:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    if device != "cpu":
        return np.ascontiguousarray(to_numpy(torch.cholesky_inverse(factor)))
    inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    _copy_lower_to_upper(inverse)
    return inverse


@njit(nogil=True)
def _copy_lower_to_upper(matrix: np.ndarray) -> None:
    for first_row in range(0, len(matrix), LANE_COUNT):
        for column in range(first_row + 1, len(matrix)):
            for row in range(first_row, min(first_row + LANE_COUNT, column)):
                matrix[row, column] = matrix[column, row]


def compute_gram(matrix: csr_array) -> np.ndarray:
    """Return the lower triangle of `matrix.T @ matrix` as a dense array. This sorts the indices of `matrix`."""
    matrix.sort_indices()
    size = matrix.shape[1]
    gram = np.zeros((size, size), np.float32)
    arrays = (*get_csr_arrays(matrix.tocsc()), *get_csr_arrays(matrix), gram)
    map_in_threads(
        lambda start: _accumulate_gram(start, min(start + ROWS_PER_TASK, size), *arrays), range(0, size, ROWS_PER_TASK)
    )
    return gram


@njit(nogil=True)
def _accumulate_gram(
    start: int,
    stop: int,
    column_indptr: np.ndarray,
    rows: np.ndarray,
    column_values: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    gram: np.ndarray,
) -> None:
    """Fill `gram[start:stop]` from the matrix's CSC arrays and its CSR arrays."""
    for column in range(start, stop):
        sums = gram[column]
        for entry in range(column_indptr[column], column_indptr[column + 1]):
            index = np.uint64(indptr[rows[entry]])
            weight = column_values[entry]
            while columns[index] < column:
                sums[columns[index]] += weight * values[index]
                index += np.uint64(1)
            sums[column] += weight * weight


def multiply_sparse_dense(sparse: csr_array, dense: np.ndarray) -> np.ndarray:
    """Return `sparse @ dense` in float32. Columns of `sparse` beyond the rows of `dense` are ignored."""
    product = np.zeros((sparse.shape[0], dense.shape[1]), np.float32)
    _multiply_sparse_dense(*get_csr_arrays(sparse), np.ascontiguousarray(dense, np.float32), product)
    return product


@njit(nogil=True, fastmath={"contract"})
def _multiply_sparse_dense(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, product: np.ndarray
) -> None:
    """Add a CSR matrix times `dense` to `product`, treating `dense` as padded with rows of zeros."""
    for row in range(len(product)):
        for entry in range(indptr[row], indptr[row + 1]):
            if columns[entry] < len(dense):
                value = values[entry]
                source, target = dense[columns[entry]], product[row]
                for index in range(len(target)):
                    target[index] += source[index] * value


@dataclass(frozen=True)
class TruncatedSVD:
    """The leading part of a singular value decomposition.

    Attributes:
        squared_values: The squared singular values in descending order, of shape (rank,).
        vectors: The right singular vectors, of shape (columns, rank).
    """

    squared_values: np.ndarray
    vectors: np.ndarray


def compute_truncated_svd(
    matrix: csr_array, rank: int, pass_count: int, sample_size: int, rng: np.random.Generator, device: str = "cpu"
) -> TruncatedSVD:
    """Compute the leading right singular vectors of A by subspace iteration on AᵀA.

    Args:
        matrix: The matrix A.
        rank: The maximum number of vectors. A rank-deficient matrix gives fewer.
        pass_count: The number of iterations, at least two.
        sample_size: The approximate number of entries that all iterations but the last two use.
        rng: The generator of the initial basis.
        device: The device of the dense products.
    """
    basis = rng.standard_normal((matrix.shape[1], min(rank, *matrix.shape)), np.float32)
    squared_values = np.zeros(basis.shape[1])
    passes = [subsample_rows(matrix, sample_size)] * (pass_count - FULL_PASS_COUNT) + [matrix] * FULL_PASS_COUNT
    for rows in passes:
        if not basis.size:
            break
        multiply_block = partial(_multiply_gram_block, get_csr_arrays(rows), basis)
        image = np.hstack(map_in_threads(multiply_block, range(0, basis.shape[1], COLUMNS_PER_TASK))).astype(float)
        # The image of an orthonormal basis has the eigenvalues of AᵀA as its singular values.
        eigenvalues, rotation = np.linalg.eigh(_multiply_on_device(image.T, image, device))
        selected = np.flatnonzero(eigenvalues > RANK_TOLERANCE * eigenvalues[-1])[::-1]
        squared_values = eigenvalues[selected] ** 0.5
        basis = _multiply_on_device(image, rotation[:, selected] / squared_values, device).astype(np.float32)
    return TruncatedSVD(squared_values.astype(np.float32), basis)


def _multiply_on_device(left: np.ndarray, right: np.ndarray, device: str) -> np.ndarray:
    return to_numpy(to_device(left, device) @ to_device(right, device))


def _multiply_gram_block(csr_arrays: tuple[np.ndarray, ...], basis: np.ndarray, start: int) -> np.ndarray:
    """Return AᵀA times the block of `basis` columns that begins at `start`."""
    block = basis[:, start : start + COLUMNS_PER_TASK]
    padded_shape = (len(basis), pad_to_lanes(COLUMNS_PER_TASK))
    source = allocate_aligned(padded_shape)
    image = allocate_aligned(padded_shape)
    source[:, : block.shape[1]] = block
    _accumulate_gram_product(*csr_arrays, source, image)
    return image[:, : block.shape[1]]


@njit(nogil=True)
def _accumulate_gram_product(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, basis: np.ndarray, image: np.ndarray
) -> None:
    """Add AᵀA `basis` to `image` one row of A at a time, so that A `basis` is never stored."""
    for row in range(len(indptr) - 1):
        low = broadcast(0)
        high = broadcast(0)
        for entry in range(indptr[row], indptr[row + 1]):
            offset = columns[entry] * COLUMNS_PER_TASK
            upcoming = columns[min(entry + PREFETCH_DISTANCE, len(columns) - 1)]
            for array in (basis, image):
                prefetch(array, upcoming * COLUMNS_PER_TASK)
                prefetch(array, upcoming * COLUMNS_PER_TASK + LANE_COUNT)
            low += load(basis, offset) * values[entry]
            high += load(basis, offset + LANE_COUNT) * values[entry]
        for entry in range(indptr[row], indptr[row + 1]):
            offset = columns[entry] * COLUMNS_PER_TASK
            store(image, offset, load(image, offset) + low * values[entry])
            store(image, offset + LANE_COUNT, load(image, offset + LANE_COUNT) + high * values[entry])
