"""The equations of MIMU (thesis, section 6.3). Every array has one entry, or one row, per text."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

Variant = Literal[
    "wna",
    "nni_mean_deviation",
    "nni_z_score",
    "tui_mean_deviation",
    "tui_z_score",
    "tui_static_weight",
    "tui_dynamic_weight",
]
VARIANTS: tuple[str, ...] = get_args(Variant)
COLD_START_VARIANTS = ("wna", "tui_static_weight")  # these need no rated text of the author


@dataclass(frozen=True)
class TargetUser:
    """The statistics of each text's author.

    Attributes:
        inferred: The text's rating by the author's inferrer, or NaN.
        mean: The mean of the author's ratings.
        std: Their standard deviation.
        static_weight: The weight of `inferred`, from equation 6.7.
    """

    inferred: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    static_weight: np.ndarray


def average_neighbors(inferred: np.ndarray, weights: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
    """Compute the weighted averages of the neighbours' inferred ratings.

    Args:
        inferred: Each text's rating by each neighbour's inferrer, of shape (texts, neighbours).
        weights: The similarities, of the same shape.
        means: Each neighbour's mean rating.
        stds: Each neighbour's standard deviation. One of 0 excludes the neighbour from the z-scores.

    Returns:
        The average rating, deviation from the mean and z-score, of shape (3, texts). With no weight it is NaN.
    """
    has_variance = stds > 0
    centered = inferred - means
    z_scores = centered / np.where(has_variance, stds, 1)
    terms = [(inferred, weights), (centered, weights), (z_scores, weights * has_variance)]
    with np.errstate(invalid="ignore"):
        return np.stack([np.einsum("tn,tn->t", values, weight) / weight.sum(axis=1) for values, weight in terms])


def combine_predictions(
    variant: str, averages: np.ndarray, target: TargetUser, dynamic_weight: np.ndarray
) -> np.ndarray:
    """Apply one of equations 6.1 to 6.6 to the result of `average_neighbors`.

    A missing z-score falls back to the deviation, and a missing average rating to the author's inferrer.
    """
    ratings, deviations, z_scores = averages
    ratings = np.where(np.isnan(ratings), target.inferred, ratings)
    if variant == "wna":
        return ratings
    if variant.endswith("weight"):
        weight = target.static_weight if variant == "tui_static_weight" else dynamic_weight
        return ratings + weight * np.nan_to_num(target.inferred - ratings)
    offsets = np.nan_to_num(deviations)
    if variant.endswith("z_score"):
        offsets = np.where(np.isnan(z_scores), offsets, target.std * z_scores)
    return (target.mean if variant.startswith("nni") else target.inferred) + offsets


def fit_dynamic_weights(
    inferred: np.ndarray, average: np.ndarray, ratings: np.ndarray, groups: np.ndarray, group_count: int
) -> np.ndarray:
    """Return, per group of texts, the ω in [0, 1] that minimises Σ (rating − ω inferred − (1 − ω) average)².

    This is equation 6.8. The result is NaN for a group in which ω has no effect.
    """
    differences = np.nan_to_num(inferred - average)
    residuals = np.nan_to_num(ratings - average)
    numerators = np.bincount(groups, differences * residuals, group_count)
    with np.errstate(invalid="ignore"):
        return (numerators / np.bincount(groups, differences**2, group_count)).clip(0, 1)
