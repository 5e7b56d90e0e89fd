"""Significance tests and multiple-testing corrections."""

import numpy as np
lazy from scipy.special import stdtr


def run_paired_t_test(differences: np.ndarray, overlap: float = 0) -> float:
    """Return the two-sided p-value of the hypothesis that `differences` have mean zero.

    Args:
        differences: One difference per pair.
        overlap: For cross-validation folds, the test size over the training size (Nadeau and Bengio's correction).
    """
    standard_error = np.sqrt((1 / len(differences) + overlap) * differences.var(ddof=1))
    if standard_error == 0:
        return float(differences.mean() == 0)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / standard_error))


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Return Holm's adjusted p-values, which control the family-wise error rate."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def adjust_benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """Return Benjamini and Hochberg's q-values, which control the false discovery rate."""
    order = np.argsort(-p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted
