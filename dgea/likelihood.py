"""Log-densities under many diagonal Gaussians, as one matrix product."""

import numpy as np


class DiagonalGaussians:
    """One Gaussian per row of `mean` and `variance`, both (Gaussians, dimensions).

    Attributes:
        log_normalizers: Each Gaussian's log-density at its mean.
    """

    def __init__(self, mean: np.ndarray, variance: np.ndarray) -> None:
        self._center = mean.mean(axis=0)  # avoids cancellation in the expanded square in float32
        mean = mean - self._center
        self._coefficients = np.hstack([-0.5 / variance, mean / variance], dtype=np.float32)
        self.log_normalizers = -0.5 * np.sum(np.log(2 * np.pi * variance), axis=1, dtype=np.float32)
        self._constants = self.log_normalizers - 0.5 * np.sum(mean**2 / variance, axis=1, dtype=np.float32)

    def compute_log_densities(self, vectors: np.ndarray) -> np.ndarray:
        """Return the log-density of each row of `vectors` under each Gaussian, (vectors, Gaussians)."""
        centered = vectors - self._center
        log_densities = np.hstack([centered**2, centered]) @ self._coefficients.T
        log_densities += self._constants
        return log_densities
