"""Priors on rating factors from implicit feedback: which items a user rated, regardless of the ratings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.serialization.records import storable
from recsys.linalg import multiply_sparse_dense
from recsys.low_rank import LowRankModel
from recsys.sparse import binarize, count_row_entries, scale_matrix

COUNT_FEATURE_COUNT = 2  # log(1 + n) and its square


@dataclass(frozen=True)
class ImplicitPriorConfig:
    """The parameters of the implicit-feedback priors.

    Attributes:
        half_weight_ratings: The number of ratings at which a user's cold-start and warm priors have equal weight.
        weight_levels: The number of steps to which that weight is rounded, so that users share a prior covariance.
        count_offset: The factors of a row with n ratings are divided by √(n + this).
        count_feature_std: The standard deviation to which each count feature is scaled. The factors total 1.
        rows_per_feature: The least number of rows per latent factor, which limits the features on small data.
        rater_shrinkage: The number of raters at which an item's mean rater offset gets half of its weight.
        rater_weight: The weight of those offsets in the cold-start prior.
    """

    half_weight_ratings: PositiveFloat = 12.0
    weight_levels: PositiveInt = 16
    count_offset: PositiveFloat = 10.0
    count_feature_std: NonNegativeFloat = 0.3
    rows_per_feature: PositiveInt = 20
    rater_shrinkage: PositiveFloat = 20.0
    rater_weight: NonNegativeFloat = 0.75


def compute_cold_start_weights(ratings: csr_array, config: ImplicitPriorConfig) -> np.ndarray:
    """Return 1 / (1 + (n / `half_weight_ratings`)²) for each user with n ratings, rounded to `weight_levels` steps."""
    levels = np.rint(config.weight_levels / (1 + (count_row_entries(ratings) / config.half_weight_ratings) ** 2))
    return (levels / config.weight_levels).astype(np.float32)


def compute_user_features(ratings: csr_array, low_rank: LowRankModel, config: ImplicitPriorConfig) -> np.ndarray:
    """Return each user's count features and implicit factors, before standardisation."""
    return _stack_features(low_rank.compute_user_factors(binarize(ratings)), count_row_entries(ratings), config)


def compute_item_features(low_rank: LowRankModel, config: ImplicitPriorConfig) -> np.ndarray:
    """Return each item's count features and implicit factors, before standardisation."""
    return _stack_features(low_rank.item_factors, low_rank.item_counts, config)


def _stack_features(factors: np.ndarray, counts: np.ndarray, config: ImplicitPriorConfig) -> np.ndarray:
    log_counts = np.log1p(counts[:, None])
    return np.hstack([log_counts, log_counts**2, factors / np.sqrt(counts[:, None] + config.count_offset)])


@storable("recsys.StandardScaler")
@dataclass(frozen=True)
class StandardScaler:
    """Centres features, and scales the count features individually and the factors as one block.

    Attributes:
        mean: The weighted mean of each feature.
        scale: The multiplier of each centred feature. It is 0 for factors that the data is too small to support.
    """

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, sample_weights: np.ndarray, config: ImplicitPriorConfig) -> Self:
        """Fit the scaler to `features` of shape (rows, features), with a weight in [0, 1] for each row."""
        fractions = sample_weights / max(sample_weights.sum(), 1)
        mean = fractions @ features
        variances = fractions @ (features - mean) ** 2 + 1e-6
        count_variances, factor_variances = np.split(variances, [COUNT_FEATURE_COUNT])
        factor_scale = np.full(len(factor_variances), max(factor_variances.sum(), 1e-6) ** -0.5)
        factor_scale[int(sample_weights.sum()) // config.rows_per_feature :] = 0
        scale = np.append(config.count_feature_std * count_variances**-0.5, factor_scale)
        return cls(mean.astype(np.float32), scale.astype(np.float32))

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Return the standardised `features`."""
        return (features - self.mean) * self.scale


@storable("recsys.ImplicitFeedbackPrior")
@dataclass(frozen=True)
class ImplicitFeedbackPrior:
    """The offsets that implicit feedback adds to the prior mean m of a user's bias and factors.

    A warm user has the prior N(m + Wᵀφ_u, Σ), where φ_u are the standardised user features. A cold-start user has too
    few items for that, and is shifted toward the mean rater of each of their items. The queried item shifts them too,
    because a rating is only observed from a user who selected the item.

    Attributes:
        scaler: Standardises the user features.
        weights: W, of shape (features, 1 + factors).
        covariance: Σ.
        mean_rater_offset: The mean offset of the user behind a random rating.
        item_rater_offsets: The mean offset of each item's raters, less `mean_rater_offset`.
    """

    scaler: StandardScaler
    weights: np.ndarray
    covariance: np.ndarray
    mean_rater_offset: np.ndarray
    item_rater_offsets: np.ndarray

    def compute_warm_offsets(
        self, ratings: csr_array, low_rank: LowRankModel, config: ImplicitPriorConfig
    ) -> np.ndarray:
        """Return Wᵀφ_u for each row of `ratings`."""
        return self.scaler.transform(compute_user_features(ratings, low_rank, config)) @ self.weights

    def compute_cold_start_offsets(self, ratings: csr_array, config: ImplicitPriorConfig) -> np.ndarray:
        """Return the mean rater offset of the items in each row of `ratings`."""
        item_weights = scale_matrix(binarize(ratings), config.rater_weight / count_row_entries(ratings).clip(1))
        return self.mean_rater_offset + multiply_sparse_dense(item_weights, self.item_rater_offsets)

    def compute_selection_bias(self, item_vectors: np.ndarray, config: ImplicitPriorConfig) -> np.ndarray:
        """Return what each item's rater offset adds to its rating. The last entry, for unknown items, is 0."""
        offsets = self.item_rater_offsets
        bias = offsets[:, 0] + np.einsum("if,if->i", offsets[:, 1:], item_vectors[:-1, 1:])
        return np.pad(config.rater_weight * bias, (0, 1))


def estimate_rater_offsets(
    ratings: csr_array, residuals: np.ndarray, config: ImplicitPriorConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate `ImplicitFeedbackPrior.mean_rater_offset` and `item_rater_offsets` from the warm users.

    Args:
        ratings: The training ratings, of shape (users, items).
        residuals: Each user's bias and factors, less their prior mean given the attributes.
        config: The parameters.
    """
    raters = scale_matrix(binarize(ratings), 1 - compute_cold_start_weights(ratings, config))
    counts = raters.sum(axis=0)[:, None]
    sums = multiply_sparse_dense(raters.T.tocsr(), residuals)
    mean_offset = sums.sum(axis=0) / (counts.sum() + config.rater_shrinkage)
    item_offsets = (sums - counts * mean_offset) / (counts + config.rater_shrinkage)
    return mean_offset * (counts.sum() / ratings.nnz), item_offsets
