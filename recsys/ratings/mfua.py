"""Matrix factorisation with user attributes (thesis, section 7.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self, override

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold
from authorlab.splits.given import get_user_indices
from recsys.interactions import lookup_row_items
from recsys.ratings.attributes import UserAttributeMixin, UserAttributes
from recsys.ratings.base import Basis, UserFactors, predict_pairs
from recsys.ratings.mf import MF
lazy from recsys.ratings.attribute_fit import AttributeProblem, AttributeSGDSolver


@dataclass(frozen=True)
class SelectionConfig:
    """How `MFUA` selects the switch point and the attribute penalties on held-out users.

    Attributes:
        default_switch: The switch point that wins ties. The thesis found it on MovieLens.
        bias_penalty: λ₆ as the thesis tuned it there.
        factor_penalty: λ₅, likewise.
        multipliers: The candidate multiples of both penalties. The largest effectively disables the attributes.
        min_users: With fewer training users, `conservative_multiplier` is kept unless another is significantly better.
        conservative_multiplier: That multiplier.
        min_z_score: The improvement, in standard errors, that is significant.
    """

    default_switch: PositiveInt = 10
    bias_penalty: NonNegativeFloat = 0.1
    factor_penalty: NonNegativeFloat = 0.01
    multipliers: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (1e4, 100, 10, 3, 1, 0.3, 0.1, 0.01)
    min_users: NonNegativeInt = 2000
    conservative_multiplier: PositiveFloat = 100.0
    min_z_score: NonNegativeFloat = 3.0


@dataclass
class MFUA(UserAttributeMixin, MF):
    """`MF` that predicts μ + b_i + Σ_t p(t|u) (b_t + z_t·y_i) for a user with few ratings (thesis, equation 7.4).

    Attributes:
        switch: The number of ratings from which a user's individual factors are used, or None to select it.
        attribute_penalty: λ₅ on z, or None to select it.
        attribute_bias_penalty: λ₆ on b_t, or None to select it.
        attribute_solver: `sgd` for Algorithm 7.2, or `exact` for the minimum that it approaches.
        selection: How the parameters that are None are selected.
        user_attributes_: p(t|u).
        switch_: The switch point that was used.
        attribute_penalties_: λ₆ and λ₅ as they were used.
        attribute_vectors_: b_t and z_t, of shape (attributes, 1 + factors).
    """

    switch: NonNegativeInt | None
    attribute_penalty: NonNegativeFloat | None
    attribute_bias_penalty: NonNegativeFloat | None
    attribute_solver: Literal["exact", "sgd"]
    selection: SelectionConfig

    user_attributes_: UserAttributes = field(init=False, repr=False)
    switch_: int = field(init=False, repr=False)
    attribute_penalties_: tuple[float, float] = field(init=False, repr=False)
    attribute_vectors_: np.ndarray = field(init=False, repr=False)

    @classmethod
    @override
    def fit_together(cls, models: Sequence[Self], data: Sequence[Corpus], contexts: Sequence[Context]) -> None:
        template = models[0]
        # A second model per fold is fitted without some users' ratings, to select the missing parameters on them.
        validations: dict[int, tuple[Self, Fold]] = {}
        if None in (template.switch, template.attribute_penalty, template.attribute_bias_penalty):
            for index, (corpus, context) in enumerate(zip(data, contexts)):
                if fold := template.hold_out_new_users(corpus, context):
                    validation_model = replace(template)
                    validation_model.authors_ = fold.train.authors
                    validations[index] = (validation_model, fold)
        super().fit_together(
            [*models, *(model for model, _ in validations.values())],
            [*data, *(fold.train for _, fold in validations.values())],
            [*contexts, *(contexts[index].child("trial") for index in validations)],
        )
        for index, (model, corpus, context) in enumerate(zip(models, data, contexts)):
            model.user_attributes_ = model.fit_user_attributes(corpus, context)
            multiplier = max(model.selection.multipliers) if model.has_text_attributes(corpus) else 1.0
            switch = model.selection.default_switch
            if index in validations:
                validation_model, fold = validations.pop(index)
                multiplier, switch = validation_model._select_parameters(fold, context.child("trial"))
            model.switch_ = switch if model.switch is None else model.switch
            model.attribute_penalties_ = model._resolve_attribute_penalties(multiplier)
            model.attribute_vectors_ = model._fit_attribute_vectors(context.child("attribute_factors"))

    def _resolve_attribute_penalties(self, multiplier: float) -> tuple[float, float]:
        """Return λ₆ and λ₅, where one that is None is `multiplier` times the thesis's value."""
        bias_penalty, factor_penalty = self.attribute_bias_penalty, self.attribute_penalty
        if bias_penalty is None:
            bias_penalty = multiplier * self.selection.bias_penalty
        if factor_penalty is None:
            factor_penalty = multiplier * self.selection.factor_penalty
        return bias_penalty, factor_penalty

    def _fit_attribute_vectors(self, context: Context) -> np.ndarray:
        problem = AttributeProblem(self.ratings_, self.item_vectors_, self.user_attributes_.lookup(self.authors_))
        # SGD steps overshoot under so large a penalty, and the minimum is then close to zero anyway.
        if self.attribute_solver == "exact" or max(self.attribute_penalties_) * self.learning_rate >= 1:
            return problem.solve(*self.attribute_penalties_)
        solver = AttributeSGDSolver(problem, self.attribute_penalties_, self.schedule, context.rng())
        context.solve(solver, solver.step_count)
        return solver.weights[:, : problem.size].copy()

    def _select_parameters(self, fold: Fold, context: Context) -> tuple[float, int]:
        """Return the penalty multiplier and the switch point with the lowest error on `fold.test`."""
        attributes = self.fit_user_attributes(fold.train, context)
        problem = AttributeProblem(self.ratings_, self.item_vectors_, attributes.lookup(self.authors_))
        user_indices = get_user_indices(fold.test)
        item_indices = lookup_row_items(fold.test, self.items_)

        def compute_squared_errors(user_vectors: np.ndarray) -> np.ndarray:
            predicted = predict_pairs(user_vectors, self.item_vectors_, user_indices, item_indices)
            return (self.scale_.to_ratings(predicted) - fold.test.rows["rating"].to_numpy()) ** 2

        held_out_attributes = attributes.lookup(fold.test.authors)
        # If both penalties are given, all multipliers collapse into one candidate.
        candidates = {self._resolve_attribute_penalties(value): value for value in self.selection.multipliers}
        errors = {
            multiplier: compute_squared_errors(held_out_attributes @ problem.solve(*penalties))
            for penalties, multiplier in candidates.items()
        }
        if len(self.authors_) < self.selection.min_users:
            multiplier = select_multiplier_conservatively(errors, user_indices, self.selection)
        else:
            multiplier = min(errors, key=lambda value: errors[value].sum())
        individual_errors = compute_squared_errors(super().compute_user_factors(fold.test, None)["user_based"].vectors)
        rating_counts = self.count_training_ratings(fold.test)[user_indices]
        excess_errors = errors[multiplier] - individual_errors
        return multiplier, select_switch_point(rating_counts, excess_errors, self.selection.default_switch)

    @override
    def compute_user_factors(self, data: Corpus, history: Corpus | None) -> dict[str, UserFactors]:
        methods = super().compute_user_factors(data, history)
        attributes = self.user_attributes_.lookup(data.authors, data.source.attributes)
        basis = np.where(np.diff(attributes.indptr) > 0, Basis.ATTRIBUTES, methods["item_bias"].basis)
        attribute_based = UserFactors(attributes @ self.attribute_vectors_, basis)
        user_based = methods["user_based"]
        is_cold = self.count_training_ratings(data) < max(self.switch_, 1)
        switched = UserFactors(
            np.where(is_cold[:, None], attribute_based.vectors, user_based.vectors),
            np.where(is_cold, basis, user_based.basis),
        )
        return {"switched": switched, "attribute_based": attribute_based, **methods}


def select_multiplier_conservatively(
    errors: dict[float, np.ndarray], user_indices: np.ndarray, config: SelectionConfig
) -> float:
    """Return `config.conservative_multiplier`, unless another multiplier is significantly better across users.

    With few users an attribute overfits those who have it, and the lowest validation error is mostly noise.

    Args:
        errors: For each multiplier, the squared error of each held-out rating.
        user_indices: The user of each held-out rating.
        config: The conservative multiplier and the significance threshold.
    """
    best = min(errors, key=lambda multiplier: errors[multiplier].sum())
    fallback = config.conservative_multiplier if config.conservative_multiplier in errors else best
    gains = np.bincount(user_indices, errors[fallback] - errors[best])
    return best if gains.sum() > config.min_z_score * gains.std() * len(gains) ** 0.5 else fallback


def select_switch_point(rating_counts: np.ndarray, excess_errors: np.ndarray, default_switch: int) -> int:
    """Return the n that minimises the total error if users with fewer than n ratings are predicted from attributes.

    Args:
        rating_counts: For each held-out rating, its user's number of training ratings.
        excess_errors: Its squared error from attributes, less that from the user's individual factors.
        default_switch: Of tied values of n, the nearest to this is returned.
    """
    totals = np.bincount(rating_counts, excess_errors, default_switch).cumsum()
    minimizers = 1 + np.flatnonzero(totals == totals.min())
    return int(minimizers[np.abs(minimizers - default_switch).argmin()])
