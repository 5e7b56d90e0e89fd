"""Metrics of top-N lists with binary relevance."""

import numpy as np
from scipy.sparse import csr_array


def find_hits(lists: np.ndarray, truth: csr_array) -> np.ndarray:
    """Return a mask of the entries of `lists`, of shape (users, ranks), that `truth` stores. The item -1 is empty."""
    users = np.arange(len(lists), dtype=np.int64)
    relevant_keys = np.repeat(users, np.diff(truth.indptr)) * truth.shape[1] + truth.indices
    return np.isin(users[:, None] * truth.shape[1] + lists, relevant_keys) & (lists >= 0)


def compute_list_metrics(hits: np.ndarray, relevant: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Compute each user's `ndcg`, `recall`, `mrr` and `hit_rate` at a cutoff.

    nDCG is Σ hit_r / log₂(1 + r), divided by the same sum for a perfect list. Recall is over all relevant items.

    Args:
        hits: The result of `find_hits`.
        relevant: Each user's number of relevant items, at least 1.
        k: The cutoff.
    """
    hits, discounts = hits[:, :k], 1 / np.log2(np.arange(2, k + 2))
    has_hit = hits.any(axis=1)
    return {
        "ndcg": hits @ discounts[: hits.shape[1]] / discounts.cumsum()[relevant.clip(max=k) - 1],
        "recall": hits.sum(axis=1) / relevant,
        "mrr": has_hit / (hits.argmax(axis=1) + 1),
        "hit_rate": has_hit.astype(float),
    }
