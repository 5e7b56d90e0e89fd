"""Deterministic mini-batch SGD, in which one model can fill a GPU.

All ratings of a batch read the parameters as they were before it. A row with n ratings in the batch then moves along
their mean gradient by 1 − exp(−n × rate), the fraction of an error that n serial steps would remove.
"""

from typing import override

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.utils.devices import to_device, to_numpy
from recsys.ratings.sgd.batches import Batches
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver
lazy from recsys.ratings.sgd.minibatch_gpu import EpochRunner

MAX_ERROR_REDUCTION = 0.5  # per batch, in the rows of a typical rating; users and items that both remove 1 oscillate
MIN_BATCH_SIZE = 8192  # a smaller batch takes a GPU less time than its kernel launches do
MAX_BATCH_SIZE = 262_144  # fills a GPU
MIN_BATCH_COUNT = 8  # per epoch


def select_batch_size(ratings: csr_array, factors: int, schedule: SGDSchedule) -> int:
    """Return the largest batch size that approximates the serial order, or 1 if it is too small to use a GPU well."""
    counts = (np.diff(ratings.indptr), np.bincount(ratings.indices))
    collision_probability = max(np.square(side / ratings.nnz).sum() for side in counts)
    factor_square = 1 / 3 if schedule.uniform_start else schedule.initial_std**2
    reduction_per_rating = schedule.learning_rate * collision_probability * max(1, factors * factor_square)
    batch_size = int(min(MAX_ERROR_REDUCTION / reduction_per_rating, ratings.nnz / MIN_BATCH_COUNT, MAX_BATCH_SIZE))
    return batch_size if batch_size >= MIN_BATCH_SIZE else 1


class MiniBatchSolver(SGDSolver):
    """Trains one model on fixed random batches of at most `batch_size` ratings, with `SGDSolver`'s other arguments."""

    def __init__(
        self, problem: SGDProblem, factors: int, schedule: SGDSchedule, batch_size: int, device: str = "cpu"
    ) -> None:
        self.batch_size = batch_size
        super().__init__([problem], factors, schedule, device)
        rating_rows = np.stack([to_numpy(self.user_indices), to_numpy(self.item_indices) + np.int32(len(self.users))])
        rating_offsets = to_numpy(self.round_offsets)
        weights, rows, counts, changed_offsets = _count_batch_rows(rating_rows, rating_offsets, len(self.parameters))
        self.batches = Batches(
            to_device(rating_rows, device),
            to_device(weights, device),
            self.targets,
            to_device(rows, device),
            to_device(counts, device),
            rating_offsets,
            changed_offsets,
        )
        if device != "cpu":
            self.runner = EpochRunner(self.batches, self.parameters, len(self.users), self.penalties[0], factors)

    @override
    def _order_ratings(
        self, user_indices: np.ndarray, item_indices: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        count = len(user_indices)
        batch_count = -(-count // self.batch_size)
        return rng.permutation(count), np.arange(batch_count + 1) * count // batch_count

    @override
    def _run_epochs(self, rates: np.ndarray) -> None:
        if self.device == "cpu":
            self.losses[0] = _run_epochs(self.batches, self.parameters, len(self.users), self.penalties[0], rates)
        else:
            self.losses[0] = self.runner.run_epochs(rates)


@njit(nogil=True)
def _count_batch_rows(
    rating_rows: np.ndarray, rating_offsets: np.ndarray, row_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the `rating_weights`, `changed_rows`, `changed_counts` and `changed_offsets` of `Batches`."""
    weights = np.empty(rating_rows.shape, np.float32)
    changed_rows = np.empty(rating_rows.size, np.int32)
    changed_counts = np.empty(rating_rows.size, np.float32)
    changed_offsets = np.zeros(len(rating_offsets), np.int64)
    counts = np.zeros(row_count, np.int32)
    end = 0
    for batch in range(len(rating_offsets) - 1):
        for side in range(2):
            rows = rating_rows[side, rating_offsets[batch] : rating_offsets[batch + 1]]
            for row in rows:
                if counts[row] == 0:
                    changed_rows[end] = row
                    end += 1
                counts[row] += 1
            for index, row in enumerate(rows):
                weights[side, rating_offsets[batch] + index] = 1 / counts[row]
        for index in range(changed_offsets[batch], end):
            changed_counts[index] = counts[changed_rows[index]]
            counts[changed_rows[index]] = 0
        changed_offsets[batch + 1] = end
    return weights, changed_rows[:end], changed_counts[:end], changed_offsets


@njit(nogil=True, fastmath={"contract", "reassoc"})
def _run_epochs(
    batches: Batches, parameters: np.ndarray, user_count: int, penalties: np.ndarray, rates: np.ndarray
) -> float:
    """Run one epoch per learning rate on the CPU, and return the last epoch's sum of squared errors."""
    gradients = np.zeros_like(parameters)
    width = parameters.shape[1]
    loss = 0.0
    for rate in rates:
        loss = 0.0
        for batch in range(len(batches.rating_offsets) - 1):
            for rating in range(batches.rating_offsets[batch], batches.rating_offsets[batch + 1]):
                user, item = batches.rating_rows[0, rating], batches.rating_rows[1, rating]
                error = batches.targets[rating]
                for column in range(width):
                    error -= parameters[user, column] * parameters[item, column]
                loss += error * error
                for side, row, partner in ((0, user, item), (1, item, user)):
                    weighted_error = error * batches.rating_weights[side, rating]
                    for column in range(width):
                        gradients[row, column] += weighted_error * parameters[partner, column]
            for index in range(batches.changed_offsets[batch], batches.changed_offsets[batch + 1]):
                row = batches.changed_rows[index]
                side = int(row >= user_count)
                step = -np.expm1(-rate * batches.changed_counts[index])
                for column in range(width):
                    penalty = penalties[side, column] * parameters[row, column]
                    parameters[row, column] += step * (gradients[row, column] - penalty)
                gradients[row] = 0
                parameters[row, 1 - side] = 1
    return loss
