"""Latent factors of implicit feedback, from a truncated SVD of the normalised interaction matrix."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.serialization.records import storable
from recsys.linalg import compute_truncated_svd, multiply_sparse_dense
from recsys.sparse import binarize, count_column_entries, count_row_entries, replace_values, scale_matrix


@dataclass(frozen=True)
class LowRankConfig:
    """The parameters of `LowRankModel`, other than its rank.

    Attributes:
        count_offset: The pseudo-count c that is added to each item's number of users.
        damping: The exponent γ by which popular items are down-weighted.
        half_weight_dimension: The dimension, counted from 1, that the spectral filter halves.
        svd_passes: The number of subspace iterations.
        svd_sample_size: The number of interactions that all but the last two iterations use.
    """

    count_offset: PositiveFloat = 3.0
    damping: NonNegativeFloat = 0.35
    half_weight_dimension: PositiveInt = 8
    svd_passes: Annotated[int, Field(ge=2)] = 6
    svd_sample_size: PositiveInt = 2_000_000


@storable("recsys.LowRankModel")
@dataclass(frozen=True)
class LowRankModel:
    """A low-rank reconstruction of a binary users × items matrix X with row sums n and column sums m.

    V holds the leading right singular vectors of diag(n)^−½ X D, where D = diag(m + c)^−γ. A history x has the factors
    x D V, and their product with an item's row of D⁻¹V estimates that entry of x.

    Attributes:
        item_factors: D⁻¹V, of shape (items, rank), in descending order of singular value.
        item_counts: m, of shape (items,).
        spectral_filter: A ridge shrinkage weight per dimension. Without it the estimate would merely reproduce x.
        count_offset: c.
        damping: γ.
    """

    item_factors: np.ndarray
    item_counts: np.ndarray
    spectral_filter: np.ndarray
    count_offset: float
    damping: float

    @classmethod
    def fit(
        cls, interactions: csr_array, rank: int, config: LowRankConfig, rng: np.random.Generator, device: str = "cpu"
    ) -> Self:
        """Fit at most `rank` dimensions to the sparsity pattern of `interactions`, whose values are ignored."""
        item_counts = count_column_entries(interactions)
        item_weights = (item_counts + config.count_offset) ** -config.damping
        user_weights = count_row_entries(interactions).clip(1) ** -0.5
        normalized = scale_matrix(binarize(interactions), user_weights, item_weights)
        svd = compute_truncated_svd(normalized, rank, config.svd_passes, config.svd_sample_size, rng, device)
        penalty = svd.squared_values[: config.half_weight_dimension][-1:]
        spectral_filter = svd.squared_values / (svd.squared_values + penalty)
        item_factors = svd.vectors / item_weights[:, None]
        return cls(item_factors, item_counts, spectral_filter, config.count_offset, config.damping)

    def compute_user_factors(self, histories: csr_array) -> np.ndarray:
        """Return x D V, of shape (users, rank), for the weighted `histories` x of shape (users, items)."""
        weights = histories.data * (self.item_counts[histories.indices] + self.count_offset) ** (-2 * self.damping)
        return multiply_sparse_dense(replace_values(histories, weights), self.item_factors)
