"""The directions of the encoder's space in which an author's texts predict their other texts."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from authorlab.core.corpus import Corpus
from authorlab.serialization.records import storable
from dgea.mixture.config import FeatureConfig
from dgea.statistics import SufficientStatistics, compute_mean_variance


@storable("dgea.LearnedProjection")
@dataclass(frozen=True)
class LearnedProjection:
    """An affine map under which texts have about unit variance in each direction.

    Attributes:
        center: The mean of the training vectors, (dimensions,).
        basis: The directions, (dimensions, directions).
        reliability: The correlation between two texts of one author, (directions,).
    """

    center: np.ndarray
    basis: np.ndarray
    reliability: np.ndarray

    def project_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Return the coordinates of `vectors`, (rows, directions)."""
        return (vectors - self.center) @ self.basis


class CovarianceEstimator:
    """The covariances of an encoded corpus, which its projections under different parameters share.

    Attributes:
        statistics: The corpus by author and period.
        mean_variance: The mean variance of a dimension.
        total_covariance: The covariance T of all texts.
    """

    def __init__(self, data: Corpus) -> None:
        self.statistics = SufficientStatistics.from_corpus(data)
        self.mean_variance = compute_mean_variance(data.features)
        self._center = data.features.mean(axis=0, dtype=float).astype(np.float32)
        self._centered = data.features - self._center
        self.total_covariance = (self._centered.T @ self._centered).astype(float) / len(data)
        self._period_sums = self.statistics.count[:, None] * (self.statistics.mean - self._center)
        self._author_covariances: dict[float, np.ndarray] = {}

    def fit_projection(
        self, decay: float, ridge: float, direction_count: int, config: FeatureConfig
    ) -> LearnedProjection:
        """Solve C b = ρ (T + rI) b, where C is the covariance of each text with its author's other texts up to then.

        Args:
            decay: The factor on those other texts' weights per period of age.
            ridge: r, as a fraction of the mean variance.
            direction_count: The maximum number of directions, by descending reliability ρ.
            config: The bounds on ρ.
        """
        if decay not in self._author_covariances:
            self._author_covariances[decay] = self._compute_author_covariance(decay)
        # A small multiple of T ranks the directions by variance if no author has two texts.
        covariance = self._author_covariances[decay] + config.min_reliability * self.total_covariance
        regularized = self.total_covariance + ridge * self.mean_variance * np.eye(len(covariance))
        reliability, basis = eigh(covariance, regularized)
        reliability = reliability[::-1][:direction_count].clip(config.min_reliability, config.max_reliability)
        basis = basis[:, ::-1][:, :direction_count]
        basis = basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(basis.shape[1])])  # a canonical sign
        return LearnedProjection(self._center, basis.astype(np.float32), reliability.astype(np.float32))

    def _compute_author_covariance(self, decay: float) -> np.ndarray:
        statistics = self.statistics
        partner_counts = statistics.accumulate_rows(statistics.count, decay) - 1
        # A text's pairs have a total weight of about 1, however prolific its author, and less if it has few partners.
        weights = 1 / (partner_counts + 2)
        weighted = self._centered * np.sqrt(statistics.membership.T @ weights).astype(np.float32)[:, None]
        history_sums = statistics.accumulate_rows(self._period_sums, decay)
        products = (weights[:, None] * self._period_sums).T @ history_sums - weighted.T @ weighted
        return (products + products.T) / 2 / max(float(np.sum(statistics.count * partner_counts * weights)), 1)
