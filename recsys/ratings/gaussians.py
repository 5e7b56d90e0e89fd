"""Gaussian posteriors of users and items, and their update given ratings.

The distribution of v = (1, bias, factors) is stored as its *moments*: the upper triangle of E[v vᵀ], which determines
the mean and the covariance. A prediction is the product of a user's and an item's v, with the item's first two entries
swapped. Users and items are therefore symmetric, and one update serves both. Throughout, `size` is 1 + factors.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, allocate_aligned, load, pad_to_lanes, store
from authorlab.utils.threads import map_in_threads

ROWS_PER_TASK = 512  # rows that one thread processes at a time


@cache
def get_moment_indices(size: int) -> np.ndarray:
    """Return the index of E[v_j v_k] in a row of moments, as an array of shape (`size` + 1, `size` + 1)."""
    table = np.zeros((size + 1, size + 1), np.int64)
    table[np.triu_indices(size + 1)] = np.arange((size + 1) * (size + 2) // 2)
    return np.maximum(table, table.T)


def compute_moments(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return SIMD-padded moments for `mean` of shape (rows, size) and one shared `covariance`."""
    rows, columns = np.triu_indices(mean.shape[1] + 1)
    augmented = np.column_stack([np.ones(len(mean)), mean])
    moments = allocate_aligned((len(mean), pad_to_lanes(len(rows))))
    moments[:, : len(rows)] = augmented[:, rows] * augmented[:, columns] + np.pad(covariance, (1, 0))[rows, columns]
    return moments


def get_means(moments: np.ndarray, size: int) -> np.ndarray:
    """Return the means of the bias and factors, as a view of shape (..., `size`)."""
    return moments[..., 1 : size + 1]


def compute_covariances(moments: np.ndarray, size: int) -> np.ndarray:
    """Return the covariances of the bias and factors, of shape (..., `size`, `size`)."""
    mean = get_means(moments, size)
    return moments[..., get_moment_indices(size)[1:, 1:]] - mean[..., :, None] * mean[..., None, :]


def to_partner_weights(moments: np.ndarray, size: int) -> np.ndarray:
    """Return rows whose dot product with the other side's moments is the expected squared prediction."""
    swapped = np.array([1, 0, *range(2, size + 1)])
    rows, columns = np.triu_indices(size + 1)
    result = np.zeros_like(moments)
    result[:, : len(rows)] = moments[:, get_moment_indices(size)[swapped[rows], swapped[columns]]] * np.where(
        rows == columns, 1, 2
    )
    return result


def compute_posteriors(
    ratings: csr_array,
    partner_moments: np.ndarray,
    prior_mean: np.ndarray,
    prior_covariance: np.ndarray,
    noise_variance: float,
) -> tuple[np.ndarray, float]:
    """Compute the posterior of each row of `ratings`, given the distributions of its columns.

    With φ = (1, factors) and b the bias of a rated column, the precision is Σ⁻¹ + Σ E[φφᵀ] / σ², and the precision
    times the mean is Σ⁻¹m + Σ E[(r − b) φ] / σ².

    Args:
        ratings: Normalised ratings r, with users or items as the rows.
        partner_moments: The moments of each column.
        prior_mean: m, either shared or one per row.
        prior_covariance: Σ, of shape (size, size).
        noise_variance: σ².

    Returns:
        The moments of each row, and the expected sum of squared errors.
    """
    row_count = ratings.shape[0]
    size = len(prior_covariance)
    precision = np.linalg.inv(prior_covariance)
    prior_information = np.einsum("nj,jk->nk", np.atleast_2d(prior_mean), precision)
    moments = allocate_aligned((row_count, partner_moments.shape[1]))
    arguments = (
        ratings.indptr,
        ratings.indices,
        ratings.data,
        partner_moments,
        get_moment_indices(size),
        prior_information,
        precision,
        noise_variance,
        moments,
    )
    errors = map_in_threads(
        lambda start: _compute_posteriors(start, min(start + ROWS_PER_TASK, row_count), *arguments),
        range(0, row_count, ROWS_PER_TASK),
    )
    return moments, sum(errors)


@njit(nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")
def _compute_posteriors(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    ratings: np.ndarray,
    partner_moments: np.ndarray,
    moment_indices: np.ndarray,
    prior_information: np.ndarray,
    prior_precision: np.ndarray,
    noise_variance: float,
    moments: np.ndarray,
) -> float:
    """Fill `moments[start:stop]`, and return those rows' expected sum of squared errors."""
    size = len(prior_precision)
    width = partner_moments.shape[1]
    error = 0.0
    sums = np.empty(width, np.float32)
    weighted_sums = np.empty(width, np.float32)
    gram = np.empty((size, size))
    covariance = np.empty((size, size))
    evidence = np.empty(size)
    information = np.empty(size)
    mean = np.empty(size)
    for row in range(start, stop):
        sums[:], weighted_sums[:] = 0, 0
        for entry in range(indptr[row], indptr[row + 1]):
            partner_offset, rating = columns[entry] * width, ratings[entry]
            for offset in range(0, width, LANE_COUNT):
                store(sums, offset, load(sums, offset) + load(partner_moments, partner_offset + offset))
            for offset in range(0, size + 1, LANE_COUNT):
                store(
                    weighted_sums,
                    offset,
                    load(weighted_sums, offset) + load(partner_moments, partner_offset + offset) * rating,
                )
            error += rating * rating
        error += sums[moment_indices[1, 1]] - 2 * weighted_sums[1]
        for j in range(size):
            feature = j + (j > 0)  # φ is v without the bias
            evidence[j] = weighted_sums[feature] - sums[moment_indices[1, feature]]
            information[j] = prior_information[row % len(prior_information), j] + evidence[j] / noise_variance
            for k in range(size):
                gram[j, k] = sums[moment_indices[feature, k + (k > 0)]]
                covariance[j, k] = prior_precision[j, k] + gram[j, k] * (1 / noise_variance)
        _invert(covariance)  # it held the precision until here
        for j in range(size):
            mean[j] = 0
            for k in range(size):
                mean[j] += covariance[j, k] * information[k]
        moments[row, 0] = 1
        for j in range(size):
            moments[row, j + 1] = mean[j]
            error -= 2 * mean[j] * evidence[j]
            for k in range(j, size):
                moment = covariance[j, k] + mean[j] * mean[k]
                moments[row, moment_indices[j + 1, k + 1]] = moment
                error += (1 + (k > j)) * gram[j, k] * moment
    return error


@njit(nogil=True, fastmath={"contract"}, error_model="numpy")
def _invert(matrix: np.ndarray) -> None:
    """Invert in place by Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
    size = len(matrix)
    pivot_row = np.empty(size)
    for pivot in range(size):
        scale = 1 / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1
        for k in range(size):
            pivot_row[k] = matrix[pivot, k] * scale
        for j in range(size):
            factor = matrix[j, pivot]
            matrix[j, pivot] = 0
            for k in range(size):
                matrix[j, k] -= factor * pivot_row[k]
        for k in range(size):
            matrix[pivot, k] = pivot_row[k]
