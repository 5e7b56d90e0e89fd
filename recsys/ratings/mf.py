"""Biased matrix factorisation by SGD (thesis, Algorithm 7.1), and the item-bias baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self, override

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.utils.errors import UserError
from authorlab.utils.threads import get_thread_count
from recsys.ratings.base import Basis, RatingModel, UserFactors
from recsys.sparse import lookup_indices
lazy from recsys.ratings.sgd.minibatch import MiniBatchSolver, select_batch_size
lazy from recsys.ratings.sgd.self_test import verify_device
lazy from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver

RATINGS_AT_ONCE = {"cpu": 30_000_000, "cuda": 120_000_000}  # bounds the memory of the folds that train together
MAX_GPU_MODELS = 128  # about one per multiprocessor
CPU_SECONDS_PER_UPDATE = 1.5e-9
CPU_SECONDS_PER_FACTOR_UPDATE = 1.2e-10


@dataclass
class SGDFactorization(RatingModel):
    """Predicts μ + b_u + b_i + x_u·y_i, fitted by stochastic gradient descent (thesis, Algorithm 7.1).

    Attributes:
        factors: The length of x and y.
        epochs: The number of passes over the ratings.
        learning_rate: The rate of the first epoch.
        decay: The factor by which the rate is multiplied after each epoch.
        batch_size: The number of ratings per update. 1 is the serial order of Algorithm 7.1. None is 1 on the CPU,
            and on a GPU the largest size that approximates the serial order.
        start: `small` for normal factors and zero biases, or `uniform` in [0, 1] as in the thesis.
        initial_std: The standard deviation of the factors under `start=small`.
        user_penalty: λ₁ per rating on x, or None to derive it from `factor_prior`.
        item_penalty: λ₂ on y, likewise.
        user_bias_penalty: λ₃ on b_u, or None to derive it from `bias_prior`.
        item_bias_penalty: λ₄ on b_i, likewise.
        factor_prior: A default factor penalty times the mean ratings per user or per item, whichever is smaller.
        bias_prior: A default bias penalty times the mean number of ratings per user, or per item.
        penalties_: λ₁ to λ₄ as they were used. Models saved before format 4 have None.
        batch_size_: The batch size that was used.
        user_vectors_: Each user's bias and factors, followed by a row of zeros for unknown users.
    """

    factors: NonNegativeInt
    epochs: PositiveInt
    learning_rate: PositiveFloat
    decay: Annotated[float, Field(gt=0, le=1)]
    batch_size: PositiveInt | None
    start: Literal["small", "uniform"]
    initial_std: PositiveFloat
    user_penalty: NonNegativeFloat | None
    item_penalty: NonNegativeFloat | None
    user_bias_penalty: NonNegativeFloat | None
    item_bias_penalty: NonNegativeFloat | None
    factor_prior: NonNegativeFloat
    bias_prior: NonNegativeFloat

    penalties_: tuple[float, ...] | None = field(init=False, repr=False)
    batch_size_: int = field(init=False, repr=False)
    user_vectors_: np.ndarray = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self.fit_together([self], [data], [context])

    @override
    def folds_at_once(self, data: Corpus, context: Context) -> int:
        device = self._select_device(data, context)
        max_fold_count = get_thread_count() if device == "cpu" else MAX_GPU_MODELS
        size = len(data) + len(data.authors) * self.factors // 10
        return max(1, min(max_fold_count, RATINGS_AT_ONCE[device] // size))

    @classmethod
    @override
    def fit_together(cls, models: Sequence[Self], data: Sequence[Corpus], contexts: Sequence[Context]) -> None:
        device = models[0]._select_device(data[0], contexts[0])
        serial_models = []
        serial_problems = []
        serial_contexts = []
        for model, corpus, context in zip(models, data, contexts):
            model.store_ratings(corpus, context)
            model.penalties_ = model._resolve_penalties()
            model.batch_size_ = model._resolve_batch_size(device)
            problem = SGDProblem(model.ratings_, model.penalties_, context)
            if model.batch_size_ == 1:
                serial_models.append(model)
                serial_problems.append(problem)
                serial_contexts.append(context)
            else:
                batch_solver = MiniBatchSolver(problem, model.factors, model.schedule, model.batch_size_, device)
                _run_solver(batch_solver, [model], context)
        if serial_models:
            solver = SGDSolver(serial_problems, models[0].factors, models[0].schedule, device)
            _run_solver(solver, serial_models, serial_contexts[0])

    def _select_device(self, data: Corpus, context: Context) -> str:
        """Return the device for the whole data set of `data`, so that all of its folds get the same one."""
        seconds_per_update = CPU_SECONDS_PER_UPDATE + self.factors * CPU_SECONDS_PER_FACTOR_UPDATE
        cpu_seconds = len(data.source.rows) * self.epochs * seconds_per_update
        return context.resolve_accelerator(cpu_seconds).device_for(verify_device)

    def _resolve_batch_size(self, device: str) -> int:
        if self.batch_size:
            return self.batch_size
        return 1 if device == "cpu" else select_batch_size(self.ratings_, self.factors, self.schedule)

    @property
    def schedule(self) -> SGDSchedule:
        """The learning rates and the initialisation."""
        return SGDSchedule(self.epochs, self.learning_rate, self.decay, self.start == "uniform", self.initial_std)

    def _resolve_penalties(self) -> tuple[float, ...]:
        """Return λ₁ to λ₄, deriving those that are None from the priors and the numbers of ratings."""
        ratings_per_user = self.ratings_.nnz / np.count_nonzero(np.diff(self.ratings_.indptr))
        ratings_per_item = self.ratings_.nnz / len(self.items_)
        factor_penalty = self.factor_prior / min(ratings_per_user, ratings_per_item)
        defaults = (
            factor_penalty,
            factor_penalty,
            self.bias_prior / ratings_per_user,
            self.bias_prior / ratings_per_item,
        )
        given = (self.user_penalty, self.item_penalty, self.user_bias_penalty, self.item_bias_penalty)
        return tuple(float(default if value is None else value) for value, default in zip(given, defaults))

    def count_training_ratings(self, data: Corpus) -> np.ndarray:
        """Return the number of training ratings of each of `data.authors`, followed by a 0."""
        return np.append(np.diff(self.ratings_.indptr), 0)[lookup_indices(self.authors_, data.authors)]

    @override
    def compute_user_factors(self, data: Corpus, history: Corpus | None) -> dict[str, UserFactors]:
        if history is not None:
            raise UserError("this model must be refitted to use a history of new ratings; model=bayes_mfua need not be")
        vectors = self.user_vectors_[lookup_indices(self.authors_, data.authors)]
        is_known = self.count_training_ratings(data) > 0
        return {
            "user_based": UserFactors(vectors, np.where(is_known, Basis.RATINGS, Basis.UNKNOWN_USER)),
            "item_bias": UserFactors(np.zeros_like(vectors), np.where(is_known, Basis.ITEM_ALONE, Basis.UNKNOWN_USER)),
        }


def _run_solver(solver: SGDSolver, models: Sequence[SGDFactorization], context: Context) -> None:
    """Run `solver`, and give each of `models` the vectors of the problem at its index."""
    context.solve(solver, solver.step_count)
    for index, model in enumerate(models):
        model.user_vectors_, model.item_vectors_ = solver.get_vectors(index)


@dataclass
class MF(SGDFactorization, AuthorVectors):
    """Biased matrix factorisation, whose users' biases and factors are exported as author vectors."""

    @override
    def author_vectors(self) -> np.ndarray:
        return self.export_user_vectors()


@dataclass
class ItemBias(SGDFactorization):
    """The thesis's non-personalised baseline: μ + b_i of a trained factorisation."""

    @override
    def compute_user_factors(self, data: Corpus, history: Corpus | None) -> dict[str, UserFactors]:
        return {"item_bias": super().compute_user_factors(data, history)["item_bias"]}
