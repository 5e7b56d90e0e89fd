"""Least squares with cluster-robust inference that holds for few clusters."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

MIN_EIGENVALUE = 1e-9  # below it, one cluster alone determines a coefficient


def estimate_contrasts(
    design: np.ndarray, outcomes: np.ndarray, clusters: np.ndarray, contrasts: np.ndarray
) -> pd.DataFrame:
    """Estimate linear combinations of least-squares coefficients, with 95% intervals and two-sided tests.

    It uses the bias-reduced covariance (CR2) and the Satterthwaite degrees of freedom of Bell and McCaffrey (2002).

    Args:
        design: The regressors, of shape (rows, coefficients) and of full column rank.
        outcomes: The responses, of shape (rows, outcomes), each of which is regressed separately.
        clusters: Each row's cluster index. Rows of different clusters are independent.
        contrasts: The coefficients' weights, of shape (contrasts, coefficients).

    Returns:
        A row per contrast and outcome, in that order, with `estimate`, `low`, `high` and `p_value`. The last three
        are NaN if one cluster alone determines a coefficient.
    """
    basis, triangle = np.linalg.qr(design)
    coefficients = basis.T @ outcomes
    residuals = outcomes - basis @ coefficients
    row_count, size = basis.shape
    membership = csr_array((np.ones(row_count), (clusters, np.arange(row_count))))
    outer_products = (basis[:, :, None] * basis[:, None, :]).reshape(row_count, -1)
    leverages = (membership @ outer_products).reshape(-1, size, size)
    eigenvalues, eigenvectors = np.linalg.eigh(np.eye(size) - leverages)
    scales = np.where(eigenvalues > MIN_EIGENVALUE, eigenvalues, np.nan) ** -0.5
    corrections = (eigenvectors * scales[:, None, :]) @ eigenvectors.mT  # (I − leverage)^(−1/2) of each cluster

    tables = []
    for contrast in np.linalg.solve(triangle.T, contrasts.T).T:
        corrected = corrections @ contrast
        scores = membership.multiply(np.vecdot(basis, corrected[clusters])[None, :]) @ residuals
        standard_errors = np.linalg.norm(scores, axis=0).clip(1e-12)  # a constant outcome has only rounding errors
        degrees_of_freedom = _compute_degrees_of_freedom(leverages, corrected)
        estimates = contrast @ coefficients
        margins = stdtrit(degrees_of_freedom, 0.975) * standard_errors
        columns = {
            "estimate": estimates,
            "low": estimates - margins,
            "high": estimates + margins,
            "p_value": 2 * stdtr(degrees_of_freedom, -np.abs(estimates) / standard_errors),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _compute_degrees_of_freedom(leverages: np.ndarray, corrected: np.ndarray) -> float:
    """Return tr(Ω)² / tr(Ω²), where Ω = diag(d) − BBᵀ is the covariance of the clusters' scores under iid errors."""
    projected = np.matvec(leverages, corrected)
    diagonal = np.vecdot(corrected, projected)
    squared_norms = np.vecdot(projected, projected)
    trace = diagonal.sum() - squared_norms.sum()
    trace_of_square = diagonal @ (diagonal - 2 * squared_norms) + ((projected.T @ projected) ** 2).sum()
    return float(trace**2 / trace_of_square)
