"""Biased matrix factorisation by stochastic gradient descent (Algorithm 7.1), for several models at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, override

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.training.config import Solver, TrainingConfig
from authorlab.numerics.simd import allocate_aligned, pad_to_lanes
from authorlab.utils.devices import to_device, to_numpy
from authorlab.utils.errors import DivergedError
from authorlab.utils.threads import map_in_threads
from recsys.sparse import get_row_indices
lazy from recsys.ratings.sgd import cpu, gpu

UPDATES_PER_STEP = 50_000_000  # of one model, between two progress reports or checkpoints
FLUSH_THRESHOLD = 1e-20  # smaller parameters are set to zero, since subnormal arithmetic is slow


@dataclass(frozen=True)
class SGDSchedule:
    """The learning rates and the initialisation of SGD.

    Attributes:
        epochs: The number of passes over the ratings.
        learning_rate: The rate of the first epoch.
        decay: The factor by which the rate is multiplied after each epoch.
        uniform_start: Whether all parameters are initialised uniformly in [0, 1].
        initial_std: Otherwise, the standard deviation of the factors. Biases then start at zero.
    """

    epochs: int
    learning_rate: float
    decay: float
    uniform_start: bool
    initial_std: float = 0.1

    @property
    def rates(self) -> np.ndarray:
        """The learning rate of each epoch."""
        return (self.learning_rate * self.decay ** np.arange(self.epochs)).astype(np.float32)

    def initialize_vectors(self, rng: np.random.Generator, count: int, factors: int) -> np.ndarray:
        """Return `count` random rows, each a bias followed by `factors` factors."""
        if self.uniform_start:
            return rng.random((count, 1 + factors), np.float32)
        vectors = self.initial_std * rng.standard_normal((count, 1 + factors), np.float32)
        vectors[:, 0] = 0
        return vectors

    def require_finite(self, values: np.ndarray) -> None:
        """Raise `DivergedError` unless all `values` are finite."""
        if not np.isfinite(values).all():
            raise DivergedError(f"training diverged at model.learning_rate={self.learning_rate:g}; lower it")


@dataclass(frozen=True)
class SGDProblem:
    """The training set of one model.

    Attributes:
        ratings: Centred ratings, of shape (users, items).
        penalties: λ₁ to λ₄, on user factors, item factors, user biases and item biases.
        context: The source of the random stream, and the destination of the training curve.
    """

    ratings: csr_array
    penalties: tuple[float, ...]
    context: TrainingConfig


class SGDSolver(Solver):
    """Trains one model per problem. Their parameter rows and ratings are concatenated, in the layout of `cpu`.

    A *round* is a range of ratings that a kernel may process in parallel. On the CPU each model has a single one.

    Args:
        problems: The training sets.
        factors: The number of latent factors.
        schedule: The learning rates and the initialisation.
        device: `cpu` for the Numba kernel, or a PyTorch device for the Triton kernel.
    """

    def __init__(
        self, problems: Sequence[SGDProblem], factors: int, schedule: SGDSchedule, device: str = "cpu"
    ) -> None:
        self.problems = problems
        self.factors = factors
        self.schedule = schedule
        self.device = device
        self.kernels = cpu if device == "cpu" else gpu
        self.width = pad_to_lanes(factors + 2)
        sizes = [(*problem.ratings.shape, problem.ratings.nnz) for problem in problems]
        self.user_offsets, self.item_offsets, self.rating_offsets = np.cumsum([(0, 0, 0), *sizes], axis=0).T
        self.epochs_per_step = ceil(UPDATES_PER_STEP / max(problem.ratings.nnz for problem in problems))
        self.step_count = ceil(schedule.epochs / self.epochs_per_step)

        user_count = self.user_offsets[-1]
        parameters = allocate_aligned((user_count + self.item_offsets[-1], self.width))
        self.users, self.items = parameters[:user_count], parameters[user_count:]
        self.users[:, 1] = self.items[:, 0] = 1
        self.user_indices, self.item_indices = np.empty((2, self.rating_offsets[-1]), np.int32)
        self.targets = np.empty(self.rating_offsets[-1], np.float32)
        round_ends = map_in_threads(self._initialize_model, range(len(problems)))
        penalties = np.empty((len(problems), 2, self.width), np.float32)
        for table, problem in zip(penalties, problems):
            table[0], table[1], table[0, 0], table[1, 1] = problem.penalties

        self.parameters = to_device(parameters, device)
        self.users, self.items = self.parameters[:user_count], self.parameters[user_count:]
        self.user_indices, self.item_indices, self.targets = (
            to_device(array, device) for array in (self.user_indices, self.item_indices, self.targets)
        )
        self.round_offsets = to_device(np.concatenate([[0], *round_ends]), device)
        self.first_rounds = to_device(np.cumsum([0, *map(len, round_ends)]), device)
        self.penalties = to_device(penalties, device)
        self.losses = to_device(np.zeros(len(problems), np.float32), device)

    def _initialize_model(self, model: int) -> np.ndarray:
        """Write one model's initial parameters and shuffled ratings, and return the end offsets of its rounds."""
        ratings = self.problems[model].ratings
        rng = self.problems[model].context.rng()
        for table, rows, columns in self._get_parameter_blocks(model):
            table[rows, columns] = self.schedule.initialize_vectors(rng, rows.stop - rows.start, self.factors)
        user_indices = get_row_indices(ratings)
        order, round_offsets = self._order_ratings(user_indices, ratings.indices, rng)
        entries = slice(*self.rating_offsets[model : model + 2])
        self.user_indices[entries] = user_indices[order] + np.int32(self.user_offsets[model])
        self.item_indices[entries] = ratings.indices[order] + np.int32(self.item_offsets[model])
        self.targets[entries] = ratings.data[order]
        return round_offsets[1:] + entries.start

    def _order_ratings(
        self, user_indices: np.ndarray, item_indices: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the order in which to visit one model's ratings, and the offsets of its rounds."""
        return self.kernels.order_ratings(user_indices, item_indices, self.width, rng)

    def _run_epochs(self, rates: np.ndarray) -> None:
        """Run one epoch per learning rate, and write each model's last sum of squared errors to `losses`."""
        ratings = (self.user_indices, self.item_indices, self.targets, self.round_offsets, self.first_rounds)
        tables = (self.users, self.items, self.penalties)
        self.kernels.run_epochs(*ratings, *tables, to_device(rates, self.device), self.losses, self.factors)

    def _get_parameter_blocks(self, model: int) -> list[tuple[Any, slice, list[int]]]:
        """Return, for users and then items, the table and the rows and columns of one model's biases and factors."""
        factor_columns = range(2, 2 + self.factors)
        return [
            (self.users, slice(*self.user_offsets[model : model + 2]), [0, *factor_columns]),
            (self.items, slice(*self.item_offsets[model : model + 2]), [1, *factor_columns]),
        ]

    @override
    def advance(self, step: int) -> dict[str, float]:
        epochs = slice(step * self.epochs_per_step, (step + 1) * self.epochs_per_step)
        self._run_epochs(self.schedule.rates[epochs])
        self.parameters[abs(self.parameters) < FLUSH_THRESHOLD] = 0
        errors = np.sqrt(to_numpy(self.losses) / np.diff(self.rating_offsets))
        self.schedule.require_finite(errors)
        for problem, error in zip(self.problems[1:], errors[1:]):
            problem.context.log({"training_rmse": error}, step)
        return {"training_rmse": errors[0]}

    @override
    def state(self) -> dict[str, Any]:
        return {"users": self.users, "items": self.items}

    def get_vectors(self, model: int) -> list[np.ndarray]:
        """Return one model's user and item vectors (bias, factors), each followed by a row of zeros for the unknown."""
        sides = []
        for table, rows, columns in self._get_parameter_blocks(model):
            vectors = to_numpy(table[rows])[:, columns]
            self.schedule.require_finite(vectors)
            sides.append(np.pad(vectors, ((0, 1), (0, 0))))
        has_no_rating = np.diff(self.problems[model].ratings.indptr) == 0
        sides[0][:-1][has_no_rating] = 0  # instead of their random initialisation
        return sides
