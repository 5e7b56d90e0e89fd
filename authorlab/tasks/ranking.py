"""Rank candidates by score or by cosine similarity. Ties count against the model.

This module holds functions on arrays and imports no task, so any layer may use it.
"""

import numpy as np
from scipy.sparse import csr_array

from authorlab.utils.errors import require_finite


def compute_true_ranks(scores: np.ndarray, truth: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Rank each row's true candidates by descending score.

    Args:
        scores: An array of shape (rows, candidates).
        truth: A Boolean matrix of the same shape, with at least one true candidate per row.

    Returns:
        The best and the worst one-based rank of a true candidate, each of shape (rows,).
    """
    true_counts = np.diff(truth.indptr)
    offsets = truth.indptr[:-1]
    true_scores = require_finite(scores)[np.repeat(np.arange(len(scores)), true_counts), truth.indices]
    max_true = np.maximum.reduceat(true_scores, offsets)
    min_true = np.minimum.reduceat(true_scores, offsets)
    worst_ranks = np.count_nonzero(scores >= min_true[:, None], axis=1)
    if (true_counts == 1).all():
        return worst_ranks, worst_ranks
    # Other true candidates that tie with the best one do not lower its rank.
    tie_counts = np.add.reduceat(true_scores == np.repeat(max_true, true_counts), offsets, dtype=int)
    best_ranks = np.count_nonzero(scores >= max_true[:, None], axis=1) - tie_counts + 1
    return best_ranks, worst_ranks


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row of `vectors` to unit L2 norm, so that dot products are cosines. A zero row stays zero."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
