"""Variational EM for Bayesian matrix factorisation, which also learns the priors and the noise variance."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat
from scipy.sparse import csr_array

from authorlab.core.training.config import Solver
from authorlab.numerics.conjugate_gradients import solve_linear
from recsys.ratings.gaussians import compute_covariances, compute_moments, compute_posteriors, get_means

USERS, ITEMS = 0, 1  # the indices of the two sides


@dataclass(frozen=True)
class VariationalConfig:
    """The initialisation and hyperpriors of `VariationalEM`.

    Attributes:
        initial_variance: The initial prior variance of every bias and factor.
        feature_penalty: The ridge penalty on the weights of the prior means.
        pseudo_count: The number of pseudo-observations of `initial_variance`, which keep learned variances positive.
        warmup_iterations: The iterations before covariances are learned, which would shrink random factors to zero.
    """

    initial_variance: PositiveFloat = 0.1
    feature_penalty: PositiveFloat = 1.0
    pseudo_count: PositiveFloat = 1.0
    warmup_iterations: NonNegativeInt = 4


class VariationalEM(Solver):
    """Mean-field EM in which a user or item with the centred features φ has the prior N(m + Wᵀφ, Σ).

    Args:
        ratings: Normalised ratings, of shape (users, items). Every user has at least one.
        features: φ of the users and of the items.
        factors: The number of latent factors.
        config: The initialisation and hyperpriors.
        rng: The generator of the initial item factors.

    Attributes:
        prior_mean: m by side.
        prior_covariance: Σ by side.
        marginal_covariance: By side, the covariance of a row whose features are unknown.
        weights: W by side.
        user_means: The posterior mean of each user.
        item_moments: The posterior moments of each item.
        noise_variance: σ², as an array of one element.
    """

    def __init__(
        self,
        ratings: csr_array,
        features: list[np.ndarray],
        factors: int,
        config: VariationalConfig,
        rng: np.random.Generator,
    ) -> None:
        self.ratings = ratings
        self.ratings_by_item = ratings.T.tocsr()
        self.features = features
        self.config = config
        self.size = factors + 1
        self.initial_covariance = config.initial_variance * np.eye(self.size)
        self.prior_mean = np.zeros((2, self.size))
        self.prior_covariance = np.stack([self.initial_covariance] * 2)
        self.marginal_covariance = self.prior_covariance.copy()
        self.weights = [np.zeros((side.shape[1], self.size), np.float32) for side in features]
        self.inverse_grams = [
            np.linalg.inv(side.T @ side + config.feature_penalty * np.eye(side.shape[1])) for side in features
        ]
        self.user_means = np.zeros((ratings.shape[0], self.size), np.float32)
        self.noise_variance = np.array([max(float(ratings.data.var()), config.initial_variance)])
        initial_items = config.initial_variance**0.5 * rng.standard_normal((ratings.shape[1], self.size))
        initial_items[:, 0] = 0
        self.item_moments = compute_moments(initial_items, np.zeros((self.size, self.size)))

    @override
    def advance(self, step: int) -> dict[str, float]:
        user_moments, _ = self._compute_posteriors(USERS, self.ratings, self.item_moments)
        self.item_moments[:], squared_error = self._compute_posteriors(ITEMS, self.ratings_by_item, user_moments)
        self.user_means[:] = get_means(user_moments, self.size)
        for side, moments in ((USERS, user_moments), (ITEMS, self.item_moments)):
            self._update_prior(side, moments, learn_covariance=step >= self.config.warmup_iterations)
        pseudo_count = self.config.pseudo_count
        squared_error += pseudo_count * self.config.initial_variance
        self.noise_variance[0] = squared_error / (self.ratings.nnz + pseudo_count)
        return {"noise": self.noise_variance[0] ** 0.5}

    def _compute_posteriors(
        self, side: int, ratings: csr_array, partner_moments: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Run `compute_posteriors` for the users (`side` 0) or the items (1), under their current prior."""
        prior_means = self.prior_mean[side] + self.features[side] @ self.weights[side]
        covariance = self.prior_covariance[side]
        return compute_posteriors(ratings, partner_moments, prior_means, covariance, self.noise_variance[0])

    def _update_prior(self, side: int, moments: np.ndarray, learn_covariance: bool) -> None:
        """Run the M-step for one side."""
        mean_moments = moments.mean(axis=0, dtype=float)
        self.prior_mean[side] = get_means(mean_moments, self.size)
        deviations = get_means(moments, self.size) - self.prior_mean[side].astype(np.float32)
        cross_products = self.features[side].T @ deviations
        self.weights[side][:] = self.inverse_grams[side] @ cross_products
        if learn_covariance:
            total_count = len(moments) + self.config.pseudo_count
            scatter = len(moments) * compute_covariances(mean_moments, self.size)
            self.marginal_covariance[side] = (
                scatter + self.config.pseudo_count * self.initial_covariance
            ) / total_count
            explained = cross_products.T @ self.inverse_grams[side] @ cross_products
            self.prior_covariance[side] = self.marginal_covariance[side] - explained / total_count

    @override
    def state(self) -> dict[str, Any]:
        return {
            "users": self.user_means,
            "items": self.item_moments,
            "mean": self.prior_mean,
            "covariance": self.prior_covariance,
            "pooled": self.marginal_covariance,
            "noise": self.noise_variance,
            "user_weights": self.weights[USERS],
            "item_weights": self.weights[ITEMS],
        }


class PriorRegression:
    """Estimates the weights W of the prior θ_u ~ N(m + Wᵀp_u, Σ) at their mode, with each θ_u integrated out.

    Each row of W has the prior N(0, Σ / penalty). If user u has the posterior N(μ_u, C_u) under W = 0, their ratings
    constrain the offset Wᵀp_u with the precision Σ⁻¹ − Σ⁻¹C_uΣ⁻¹ and the information vector Σ⁻¹(μ_u − m).

    Args:
        moments: The users' posterior moments under W = 0.
        attributes: p, of shape (users, attributes).
        mean: m.
        covariance: Σ.
    """

    def __init__(self, moments: np.ndarray, attributes: csr_array, mean: np.ndarray, covariance: np.ndarray) -> None:
        size = len(mean)
        self.attributes = attributes
        # The problem is solved in coordinates in which Σ is the identity.
        self.cholesky = np.linalg.cholesky(covariance)
        whitening = np.linalg.inv(self.cholesky).astype(np.float32)
        self.precisions = np.eye(size, dtype=np.float32) - whitening @ compute_covariances(moments, size) @ whitening.T
        self.information = attributes.T @ ((get_means(moments, size) - mean) @ whitening.T)

    def solve(self, penalty: float) -> np.ndarray:
        """Return W, of shape (attributes, 1 + factors)."""

        def apply_normal_matrix(weights: np.ndarray) -> np.ndarray:
            offsets = self.attributes @ weights.astype(np.float32)
            return self.attributes.T @ np.einsum("ujk,uk->uj", self.precisions, offsets) + penalty * weights

        diagonal = self.attributes.power(2).T @ np.einsum("ujj->uj", self.precisions) + penalty
        return (solve_linear(apply_normal_matrix, self.information, diagonal) @ self.cholesky.T).astype(np.float32)
