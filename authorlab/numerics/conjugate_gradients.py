"""Matrix-free linear solves."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg


def solve_linear(
    apply: Callable[[np.ndarray], np.ndarray],
    right_hand_side: np.ndarray,
    diagonal: np.ndarray,
    tolerance: float = 1e-4,
    dtype: type = float,
    max_iterations: int = 300,
) -> np.ndarray:
    """Solve `apply(x) = right_hand_side` by conjugate gradients with a Jacobi preconditioner.

    Args:
        apply: A symmetric positive-definite linear operator on arrays of the shape of `right_hand_side`.
        right_hand_side: An array of any shape.
        diagonal: The operator's diagonal, in that shape.
        tolerance: The relative residual norm at which to stop.
        dtype: The precision of the iteration.
        max_iterations: The iteration limit.

    Returns:
        The solution x, in the shape of `right_hand_side`.
    """
    shape = right_hand_side.shape
    operator_shape = (right_hand_side.size, right_hand_side.size)
    inverse_diagonal: np.ndarray = (1 / np.where(diagonal > 0, diagonal, 1)).astype(dtype).ravel()
    operator = LinearOperator(operator_shape, lambda flat: apply(flat.reshape(shape)).ravel(), dtype=dtype)
    preconditioner = LinearOperator(operator_shape, lambda flat: inverse_diagonal * flat, dtype=dtype)
    target: np.ndarray = right_hand_side.ravel().astype(dtype)
    return cg(operator, target, rtol=tolerance, maxiter=max_iterations, M=preconditioner)[0].reshape(shape)
