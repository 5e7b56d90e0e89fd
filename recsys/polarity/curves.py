"""Per-user calibration curves from a shared sentiment score to a rating."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from authorlab.serialization.records import storable
from recsys.polarity.texts import RatedTexts

type Quantile = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class CurveConfig:
    """The parameters of `CalibrationCurves`.

    Attributes:
        knots: The quantiles of the scores at which the knots lie.
        texts_per_knot: With fewer texts per knot than this, the curves are straight lines.
        iterations: The number of EM iterations.
        pseudo_users: The number of pseudo-observations of the initial covariance.
        level_variance: The initial variance of a user's mean level.
        slope_variance: That of their slope.
        knot_variance: That of each knot's height by itself.
    """

    knots: Annotated[tuple[Quantile, ...], Field(min_length=2)] = (0.001, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999)
    texts_per_knot: PositiveInt = 100
    iterations: PositiveInt = 15
    pseudo_users: PositiveFloat = 2.0
    level_variance: NonNegativeFloat = 0.1
    slope_variance: NonNegativeFloat = 0.05
    knot_variance: PositiveFloat = 0.01


@storable("recsys.CalibrationCurves")
@dataclass(frozen=True)
class CalibrationCurves:
    """A piecewise linear curve per user, whose heights at the knots have the prior h_u ~ N(m, Σ).

    EM learns m and Σ from all users, so a user with no rated text gets the population's curve.

    Attributes:
        knots: The scores at which the heights are defined.
        heights: Normalised ratings of shape (users + 1, knots). The last row is m.
    """

    knots: np.ndarray
    heights: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, texts: RatedTexts, config: CurveConfig) -> Self:
        """Fit the curves to the out-of-fold `scores` of the rated `texts`."""
        has_enough_texts = len(scores) >= len(config.knots) * config.texts_per_knot
        knots = np.unique(np.quantile(scores, config.knots if has_enough_texts else (0, 1)))
        identity = np.eye(len(knots))
        basis = compute_hat_basis(scores, knots)
        targets = texts.targets.astype(float)
        has_texts = texts.counts > 0
        user_count = np.count_nonzero(has_texts)
        grams = np.stack([texts.sum_by_user(basis * column[:, None]) for column in basis.T], axis=1)[has_texts]
        cross_products = texts.sum_by_user(basis * targets[:, None])[has_texts]

        line = (knots - scores.mean()) / (scores.std() or 1)
        initial_covariance = (
            config.level_variance + config.slope_variance * np.outer(line, line) + config.knot_variance * identity
        )
        covariance = initial_covariance
        noise_variance = targets.var() / 2 + config.knot_variance
        for _ in range(config.iterations):
            precision = np.linalg.inv(covariance)
            posterior_covariances = np.linalg.inv(precision + grams / noise_variance)
            # A user's posterior mean is data_terms[u] + prior_gains[u] @ m.
            data_terms = np.einsum("ujk,uk->uj", posterior_covariances, cross_products / noise_variance)
            prior_gains = posterior_covariances @ precision
            # m is solved for directly, since EM converges to it slowly. Its weak prior is the identity curve.
            mean_precision = precision @ (user_count * identity - prior_gains.sum(axis=0)) + identity
            mean = np.linalg.solve(mean_precision, precision @ data_terms.sum(axis=0) + knots)
            heights = data_terms + prior_gains @ mean
            scatter = posterior_covariances.sum(axis=0) + (heights - mean).T @ (heights - mean)
            covariance = (scatter + config.pseudo_users * initial_covariance) / (user_count + config.pseudo_users)
            quadratic_terms = np.vdot(heights, np.einsum("ujk,uk->uj", grams, heights) - 2 * cross_products)
            squared_error = targets @ targets + (np.vdot(grams, posterior_covariances) + quadratic_terms)
            noise_variance = (squared_error + config.knot_variance) / (len(targets) + 1)
        all_heights = np.tile(mean.astype(np.float32), (len(has_texts) + 1, 1))
        all_heights[:-1][has_texts] = heights
        return cls(knots, all_heights)

    def predict(self, scores: np.ndarray, user_indices: np.ndarray) -> np.ndarray:
        """Return the normalised rating of each score on its user's curve. The index -1 is an unknown user."""
        return (compute_hat_basis(scores, self.knots) * self.heights[user_indices]).sum(axis=1)


def compute_hat_basis(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the weights of linear interpolation between `knots`, of shape (scores, knots)."""
    return np.column_stack([np.interp(scores, knots, heights) for heights in np.eye(len(knots))])
