"""Estimate the probability that the reference population does not represent a trial, and discount its ratio."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat
from scipy.special import expit

from authorlab.serialization.records import storable
from stylometry.verification.scores import TrialScores

MIN_DEVIATION = 1e-5  # a statistic that varies less is constant up to rounding, and gets no weight


@dataclass(frozen=True)
class MismatchConfig:
    """P(mismatch) = expit(`slope` × (u − `threshold`)), for the index u of `MismatchModel`.

    Attributes:
        threshold: The index from which the ratio is 1, in standard deviations.
        slope: The log-odds of a mismatch per standard deviation.
    """

    threshold: float = 2.5
    slope: PositiveFloat = 2.0


@storable("stylometry.MismatchModel")
@dataclass(frozen=True)
class MismatchModel:
    """An index that has mean 0 and variance 1 on the reference's own same-author trials.

    It is the sum of the mismatch statistics, each standardised after regression on the lengths of both sides.

    Attributes:
        covariate_range: The training minimum and maximum of each covariate, to which it is clipped.
        coefficients: The regression coefficients, (covariates, statistics).
        weights: The weight of each statistic's residual in the index.
    """

    covariate_range: np.ndarray
    coefficients: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, scores: TrialScores, is_same: np.ndarray) -> MismatchModel:
        """Fit to the trials of `scores` under the mask `is_same`."""
        covariates = _build_covariates(scores)[is_same]
        statistics = scores.mismatch_statistics[is_same]
        penalty = np.diag(np.arange(covariates.shape[1]) > 0)  # a covariate may be constant
        coefficients = np.linalg.solve(covariates.T @ covariates + penalty, covariates.T @ statistics)
        residuals = statistics - covariates @ coefficients
        weights = invert_deviations(residuals)
        weights *= invert_deviations(residuals @ weights)
        return cls(np.quantile(covariates, [0, 1], axis=0), coefficients, weights)

    def compute_probabilities(self, scores: TrialScores, config: MismatchConfig) -> np.ndarray:
        """Return each trial's probability of a mismatch, which includes that of a foreign text."""
        expected = _build_covariates(scores).clip(*self.covariate_range) @ self.coefficients
        index = (scores.mismatch_statistics - expected) @ self.weights
        return 1 - expit(config.slope * (config.threshold - index)) * (1 - scores.foreign_probabilities)


def discount_log_ratios(log_ratios: np.ndarray, mismatch_probabilities: np.ndarray) -> np.ndarray:
    """Allow for the probability ε that the scores say nothing about authorship.

    A ratio r > 1 becomes 1 / ((1 − ε) / r + ε), which is below 1 / ε, and a ratio below 1 changes symmetrically.
    From ε = ½, where the result would lie between ½ and 2, it is exactly 1.

    Args:
        log_ratios: The natural log-ratios, (..., trials).
        mismatch_probabilities: ε, (trials,).
    """
    inverse_ratios = (1 - mismatch_probabilities) * np.exp(-np.abs(log_ratios)) + mismatch_probabilities
    return np.where(mismatch_probabilities < 0.5, -np.sign(log_ratios) * np.log(inverse_ratios), 0.0)


def invert_deviations(values: np.ndarray) -> np.ndarray:
    """Return the inverse standard deviation along axis 0, or 0 where `values` are constant."""
    deviations = values.std(axis=0)
    return 1 / np.where(deviations > MIN_DEVIATION, deviations, np.inf)


def _build_covariates(scores: TrialScores) -> np.ndarray:
    return np.column_stack([np.ones(len(scores.lengths)), np.log1p(scores.lengths), np.log(scores.chunk_counts)])
