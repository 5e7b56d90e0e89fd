"""Fit blocks of linear models by dual coordinate descent (Hsieh et al., 2008), one SIMD lane per model.

Each model minimises ½ αᵀ(K + ridge·I)α − yᵀα + ε‖α‖₁ subject to lower ≤ α ≤ upper, where K = XXᵀ + `intercept`. The
bounds select ridge regression, support vector regression or a support vector machine. Bounds of zero hold a row out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, allocate_aligned, get_pointer, load_block, pad_to_lanes, prefetch, store

PREFETCH_DISTANCE = 16  # stored entries between prefetching a feature's weights and reading them

type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices, data


@dataclass(frozen=True)
class DualSolution:
    """The result of `solve_dual`.

    Attributes:
        weights: The primal weights, (features, returned models).
        intercepts: The intercepts, (returned models,).
        scores: The predictions for every row, including held-out ones, (rows, all models).
    """

    weights: np.ndarray
    intercepts: np.ndarray
    scores: np.ndarray


def solve_dual(
    features: csr_array,
    targets: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    ridge: np.ndarray | float,
    returned_model_count: int,
    intercept: float = 0.0,
    epsilon: float = 0.0,
    tolerance: float = 0.01,
    max_epochs: int = 300,
) -> DualSolution:
    """Fit several linear models to the same sparse features.

    Args:
        features: X, (rows, features).
        targets: y, broadcastable to (rows, models).
        lower: The lower bounds on α, broadcastable to (rows, models).
        upper: The upper bounds on α, likewise.
        ridge: The ridge penalty, a scalar or (models,).
        returned_model_count: How many of the first models have their weights returned.
        intercept: The constant added to the kernel; 0 fits no intercept.
        epsilon: The half-width of the ε-insensitive loss.
        tolerance: The root mean square of an epoch's corrections at which to stop, in the units of `targets`.
        max_epochs: The limit on passes over the rows.
    """
    row_count, model_count = np.broadcast_shapes(targets.shape, lower.shape, upper.shape)
    problem = np.zeros((row_count, 3, pad_to_lanes(model_count)), np.float32)
    for index, values in enumerate((targets, lower, upper)):
        problem[:, index, :model_count] = values
    ridges = np.ones(pad_to_lanes(model_count), np.float32)
    ridges[:model_count] = ridge
    matrix = (features.indptr, features.indices, features.data)
    weight_blocks, score_blocks = [], []
    for start in range(0, model_count, LANE_COUNT):
        lanes = slice(start, start + LANE_COUNT)
        weights = allocate_aligned((features.shape[1] + 1, LANE_COUNT))
        scores = np.empty((row_count, LANE_COUNT), np.float32)
        block_problem = np.ascontiguousarray(problem[:, :, lanes])
        _solve_block(matrix, block_problem, ridges[lanes], intercept, epsilon, tolerance, max_epochs, weights, scores)
        weight_blocks.append(weights[:, : max(0, returned_model_count - start)].copy())
        score_blocks.append(scores)
    weights = np.hstack(weight_blocks)
    return DualSolution(weights[:-1], weights[-1], np.hstack(score_blocks)[:, :model_count])


def compute_mean_squared_norm(features: csr_array) -> float:
    """Return the mean squared row norm, or 1 for a zero matrix. Penalties relative to it suit every encoder."""
    return float(np.einsum("n,n", features.data, features.data, dtype=float)) / max(features.shape[0], 1) or 1.0


@njit(nogil=True)
def compute_kernel_diagonal(indptr: np.ndarray, values: np.ndarray, intercept: float) -> np.ndarray:
    """Return the diagonal of K = XXᵀ + `intercept` for a CSR matrix X."""
    diagonal = np.full(len(indptr) - 1, intercept + 1e-12, np.float32)
    value = get_pointer(values, 0)
    for row in range(len(diagonal)):
        for entry in range(indptr[row], indptr[row + 1]):
            diagonal[row] += value[entry] * value[entry]
    return diagonal


@njit(nogil=True, inline="always")
def _score_row(indices: np.ndarray, values: np.ndarray, start: int, stop: int, weights: np.ndarray, block: Any) -> Any:
    """Return all models' scores of the stored entries `start:stop`. Two accumulators hide the addition's latency."""
    column = get_pointer(indices, 0)
    value = get_pointer(values, 0)
    last_entry = len(indices) - 1
    width = LANE_COUNT * len(block)
    even = load_block(weights, weights.size - width, block)  # the last row is the intercept
    odd = even - even
    for entry in range(start, stop - 1, 2):
        for line in range(0, width, LANE_COUNT):
            prefetch(weights, column[min(entry + PREFETCH_DISTANCE, last_entry)] * width + line)
            prefetch(weights, column[min(entry + PREFETCH_DISTANCE + 1, last_entry)] * width + line)
        even += load_block(weights, column[entry] * width, block) * value[entry]
        odd += load_block(weights, column[entry + 1] * width, block) * value[entry + 1]
    if (stop - start) % 2:
        odd += load_block(weights, column[stop - 1] * width, block) * value[stop - 1]
    return even + odd


@njit(nogil=True, error_model="numpy", fastmath={"nsz", "nnan"})
def run_epoch(
    rows: np.ndarray,
    matrix: CsrArrays,
    kernel_diagonal: np.ndarray,
    problem: np.ndarray,
    ridge: np.ndarray,
    intercept: float,
    epsilon: float,
    duals: np.ndarray,
    weights: np.ndarray,
    block: Any,
) -> tuple[float, float]:
    """Update the dual variables of each of `rows` in turn, for one block of models.

    Args:
        rows: The row indices, in update order.
        matrix: X, as CSR arrays.
        kernel_diagonal: The result of `compute_kernel_diagonal`.
        problem: The target, the lower bound and the upper bound, (rows, 3, models).
        ridge: The ridge penalties, (models,).
        intercept: The constant added to the kernel.
        epsilon: The half-width of the ε-insensitive loss.
        duals: α, (rows, models), updated in place.
        weights: The primal weights and then the intercept, (features + 1, models), aligned and updated in place.
        block: A tuple with one element per `LANE_COUNT` models, whose length is a compile-time constant.

    Returns:
        The maximum over models of the sum of squared corrections, and the largest projected gradient.
    """
    indptr, indices, values = matrix
    width = LANE_COUNT * len(block)
    margin = np.float32(epsilon)
    column = get_pointer(indices, 0)
    value = get_pointer(values, 0)
    buffer = np.empty(width, np.float32)  # a row's scores, then its changes of α
    corrections = np.zeros(width, np.float32)
    max_gradients = np.zeros(width, np.float32)
    for row in rows:
        store(buffer, 0, _score_row(indices, values, indptr[row], indptr[row + 1], weights, block))
        has_changed = False
        squared_norm = kernel_diagonal[row]
        for lane in range(width):
            previous = duals[row, lane]
            curvature = squared_norm + ridge[lane]
            residual = previous * squared_norm + problem[row, 0, lane] - buffer[lane]
            unconstrained = (residual - min(max(residual, -margin), margin)) / curvature
            duals[row, lane] = min(max(unconstrained, problem[row, 1, lane]), problem[row, 2, lane])
            buffer[lane] = duals[row, lane] - previous
            corrections[lane] += (buffer[lane] * curvature) ** 2
            gradient = abs(unconstrained - previous) * curvature if buffer[lane] else np.float32(0)
            max_gradients[lane] = max(max_gradients[lane], gradient)
            has_changed |= buffer[lane] != 0
        if has_changed:
            step = load_block(buffer, 0, block)
            for entry in range(indptr[row], indptr[row + 1]):
                offset = column[entry] * width
                store(weights, offset, load_block(weights, offset, block) + step * value[entry])
            intercept_offset = weights.size - width
            store(weights, intercept_offset, load_block(weights, intercept_offset, block) + step * intercept)
    return float(corrections.max()), float(max_gradients.max())


@njit(nogil=True)
def _solve_block(
    matrix: CsrArrays,
    problem: np.ndarray,
    ridge: np.ndarray,
    intercept: float,
    epsilon: float,
    tolerance: float,
    max_epochs: int,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fit `LANE_COUNT` models, and write their `weights` and `scores`."""
    indptr, indices, values = matrix
    row_count = len(problem)
    block = (0,)
    duals = np.zeros((row_count, LANE_COUNT), np.float32)
    diagonal = compute_kernel_diagonal(indptr, values, intercept)
    order = np.arange(row_count)
    state = 1
    for _ in range(max_epochs):
        # The optimum is independent of the order, so a fixed Lehmer generator makes equal problems give equal results.
        for position in range(row_count - 1, 0, -1):
            state = state * 48271 % 2147483647
            other = state % (position + 1)
            order[position], order[other] = order[other], order[position]
        corrections, _ = run_epoch(order, matrix, diagonal, problem, ridge, intercept, epsilon, duals, weights, block)
        if corrections <= row_count * tolerance**2:
            break
    for row in range(row_count):
        store(scores, row * LANE_COUNT, _score_row(indices, values, indptr[row], indptr[row + 1], weights, block))
