"""Metrics of verification trials. Each takes log₁₀ likelihood ratios, and a mask of the same-author trials."""

import numpy as np
import pandas as pd


def compute_auc(log10_ratios: np.ndarray, is_same: np.ndarray) -> float:
    """Return the probability that a same-author trial outranks a different-author trial. A tie counts half."""
    ranks = pd.Series(log10_ratios).rank().to_numpy()
    same_count = is_same.sum()
    different_count = len(is_same) - same_count
    return float((ranks[is_same].sum() - same_count * (same_count + 1) / 2) / (same_count * different_count))


def compute_c_at_1(log10_ratios: np.ndarray, is_same: np.ndarray) -> float:
    """Return c@1 (Peñas and Rodrigo, 2011): accuracy, where a ratio of exactly 1 abstains and earns the accuracy."""
    accuracy = np.mean(np.where(is_same, log10_ratios > 0, log10_ratios < 0))
    return float(accuracy * (1 + np.mean(log10_ratios == 0)))


def compute_cllr(log10_ratios: np.ndarray, is_same: np.ndarray) -> float:
    """Return Cllr, in bits: ½[mean log₂(1 + 1/LR) over same-author trials + mean log₂(1 + LR) over the others]."""
    costs = np.logaddexp2(0, np.where(is_same, -log10_ratios, log10_ratios) * np.log2(10))
    return float(costs[is_same].mean() + costs[~is_same].mean()) / 2
