"""Fit the attributes' biases and factors, with the item parameters held fixed.

Both solvers minimise Σ_ratings [e² + Σ_{t: p(t|u) > 0} (λ₆ b_t² + λ₅ ‖z_t‖²)], the objective whose gradient
Algorithm 7.2 follows. It is quadratic, so conjugate gradients reach its minimum in a few dozen passes.
"""

from math import ceil
from typing import Any, override

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.training.config import Solver
from authorlab.numerics.conjugate_gradients import solve_linear
from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, allocate_aligned, broadcast, load, pad_to_lanes, store, sum_lanes
from recsys.ratings.sgd.solver import UPDATES_PER_STEP, SGDSchedule
from recsys.sparse import get_row_indices, replace_values


class AttributeProblem:
    """The least-squares problem for the weights (b_t, z_t) of each attribute t.

    Args:
        ratings: Normalised ratings, of shape (users, items).
        item_vectors: Each item's bias and factors, followed by a row for unknown items.
        attributes: p(t|u), with at least one row per user.

    Attributes:
        size: The length of a bias and its factors.
        residuals: `ratings` less the item biases.
        features: (1, y_i) for each item, padded to a multiple of the SIMD width.
    """

    def __init__(self, ratings: csr_array, item_vectors: np.ndarray, attributes: csr_array) -> None:
        self.attributes = attributes[: ratings.shape[0]]
        self.size = item_vectors.shape[1]
        self.residuals = replace_values(ratings, ratings.data - item_vectors[ratings.indices, 0])
        self.features = allocate_aligned((ratings.shape[1], pad_to_lanes(self.size)))
        self.features[:, 0] = 1
        self.features[:, 1 : self.size] = item_vectors[:-1, 1:]

    def build_penalty_row(self, bias_penalty: float, factor_penalty: float) -> np.ndarray:
        """Return the penalty of each padded column of the weights."""
        return np.array([bias_penalty] + [factor_penalty] * (self.features.shape[1] - 1), np.float32)

    def solve(self, bias_penalty: float, factor_penalty: float) -> np.ndarray:
        """Return the exact minimiser, of shape (attributes, `size`)."""
        attributes, residuals = self.attributes, self.residuals
        rating_counts = np.diff(residuals.indptr)
        update_counts = attributes.sign().T @ rating_counts
        penalty = update_counts[:, None] * self.build_penalty_row(bias_penalty, factor_penalty)

        def apply_normal_matrix(weights: np.ndarray) -> np.ndarray:
            users = attributes @ weights.astype(np.float32)
            _multiply_by_item_grams(users, residuals.indptr, residuals.indices, self.features)
            return attributes.T @ users + penalty * weights

        mean_squares = np.bincount(residuals.indices, minlength=residuals.shape[1]) @ self.features**2 / residuals.nnz
        diagonal = (attributes.power(2).T @ rating_counts)[:, None] * mean_squares + penalty
        solution = solve_linear(apply_normal_matrix, attributes.T @ (residuals @ self.features), diagonal)
        return solution[:, : self.size].astype(np.float32)


class AttributeSGDSolver(Solver):
    """Algorithm 7.2. Every rating updates the same few rows, so it is sequential and runs on the CPU.

    Args:
        problem: The data.
        penalties: λ₆ for the biases and λ₅ for the factors.
        schedule: The learning rates and the initialisation.
        rng: The generator of the rating order and the initial weights.
    """

    def __init__(
        self, problem: AttributeProblem, penalties: tuple[float, float], schedule: SGDSchedule, rng: np.random.Generator
    ) -> None:
        self.problem = problem
        self.schedule = schedule
        self.penalty = problem.build_penalty_row(*penalties)
        residuals, attributes = problem.residuals, problem.attributes
        order = rng.permutation(residuals.nnz)
        self.user_indices = get_row_indices(residuals)[order]
        self.item_indices = residuals.indices[order]
        self.targets = residuals.data[order]
        rating_counts = np.diff(residuals.indptr)
        self.weights = allocate_aligned((attributes.shape[1], problem.features.shape[1]))
        self.weights[:, : problem.size] = schedule.initialize_vectors(rng, len(self.weights), problem.size - 1)
        self.weights[attributes.T @ rating_counts == 0] = 0  # no rating would update their random initialisation
        self.epochs_per_step = ceil(UPDATES_PER_STEP / (1 + np.diff(attributes.indptr) @ rating_counts.astype(float)))
        self.step_count = ceil(schedule.epochs / self.epochs_per_step)

    @override
    def advance(self, step: int) -> dict[str, float]:
        attributes = self.problem.attributes
        ratings = (self.user_indices, self.item_indices, self.targets)
        arrays = (*ratings, attributes.indptr, attributes.indices, attributes.data, self.problem.features)
        for rate in self.schedule.rates[step * self.epochs_per_step : (step + 1) * self.epochs_per_step]:
            loss = _run_epoch(*arrays, self.weights, 1 - rate * self.penalty, rate)
        self.schedule.require_finite(np.append(self.weights, loss))
        return {"training_rmse": (loss / len(self.targets)) ** 0.5}

    @override
    def state(self) -> dict[str, Any]:
        return {"weights": self.weights}


@njit(nogil=True)
def _multiply_by_item_grams(users: np.ndarray, indptr: np.ndarray, items: np.ndarray, features: np.ndarray) -> None:
    """Replace each user's row x by Σ (x·φ) φ over the features φ of the items that they rated."""
    width = users.shape[1]
    sums = np.empty(width, np.float32)
    for user in range(len(users)):
        sums[:] = 0
        for item in items[indptr[user] : indptr[user + 1]]:
            products = broadcast(0)
            for offset in range(0, width, LANE_COUNT):
                products += load(users, user * width + offset) * load(features, item * width + offset)
            score = sum_lanes(products)
            for offset in range(0, width, LANE_COUNT):
                store(sums, offset, load(sums, offset) + load(features, item * width + offset) * score)
        for offset in range(0, width, LANE_COUNT):
            store(users, user * width + offset, load(sums, offset))


@njit(nogil=True)
def _run_epoch(
    user_indices: np.ndarray,
    item_indices: np.ndarray,
    targets: np.ndarray,
    indptr: np.ndarray,
    attribute_indices: np.ndarray,
    probabilities: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    decay_factors: np.ndarray,
    rate: float,
) -> float:
    """Update `weights` once per rating, and return the sum of squared errors."""
    width = weights.shape[1]
    loss = 0.0
    for rating in range(len(user_indices)):
        start, stop = indptr[user_indices[rating]], indptr[user_indices[rating] + 1]
        products = broadcast(0)
        for offset in range(0, width, LANE_COUNT):
            mixed = broadcast(0)
            for entry in range(start, stop):
                mixed += load(weights, attribute_indices[entry] * width + offset) * probabilities[entry]
            products += mixed * load(features, item_indices[rating] * width + offset)
        error = targets[rating] - sum_lanes(products)
        for offset in range(0, width, LANE_COUNT):
            step = load(features, item_indices[rating] * width + offset) * (rate * error)
            decay = load(decay_factors, offset)
            for entry in range(start, stop):
                row = attribute_indices[entry] * width + offset
                store(weights, row, load(weights, row) * decay + step * probabilities[entry])
        loss += error * error
    return loss
