"""Weighted multi-output ridge regression on sparse features, solved by conjugate gradients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.conjugate_gradients import solve_linear
from authorlab.serialization.records import storable
from recsys.linalg import multiply_sparse_dense
from recsys.sparse import scale_matrix

SOLVER_TOLERANCE = 3e-3  # the relative residual at which conjugate gradients stop


@storable("recsys.Ridge")
@dataclass(frozen=True)
class Ridge:
    """The minimiser of Σ_n w_n ‖y_n − b − x_n W‖² + λ‖W‖².

    Attributes:
        weights: W, of shape (features, outputs).
        intercept: b, of shape (outputs,).
    """

    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, features: csr_array, targets: np.ndarray, penalty: float, sample_weights: np.ndarray) -> Self:
        """Fit the regression.

        Args:
            features: x, of shape (samples, features).
            targets: y, of shape (samples, outputs).
            penalty: λ.
            sample_weights: w, of shape (samples,).
        """
        fractions = (sample_weights / max(sample_weights.sum(), 1e-9)).astype(np.float32)
        transposed = scale_matrix(features, sample_weights).T.tocsr()
        feature_mean = fractions @ features
        target_mean = fractions @ targets
        # One solve covers all outputs, so they are standardised to converge at the same rate.
        target_std = np.sqrt(fractions @ (targets - target_mean) ** 2).clip(1e-9)

        def apply_normal_matrix(weights: np.ndarray) -> np.ndarray:
            predicted = multiply_sparse_dense(features, weights)
            return multiply_sparse_dense(transposed, predicted - fractions @ predicted) + np.float32(penalty) * weights

        diagonal = np.repeat(sample_weights @ features.power(2) + penalty, targets.shape[1])
        right_side = multiply_sparse_dense(transposed, (targets - target_mean) / target_std)
        solution = solve_linear(apply_normal_matrix, right_side, diagonal, SOLVER_TOLERANCE, np.float32)
        weights = (solution * target_std).astype(np.float32)
        return cls(weights, (target_mean - feature_mean @ weights).astype(np.float32))

    def predict(self, features: csr_array) -> np.ndarray:
        """Return the predictions, of shape (samples, outputs)."""
        return multiply_sparse_dense(features, self.weights) + self.intercept
