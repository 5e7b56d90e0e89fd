"""Test on validation data whether the order of a history predicts the held-out items."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.metrics.recommendation import compute_list_metrics, find_hits
from recsys.interactions import drop_negatives, weight_by_recency
from recsys.ranking.candidates import retrieve_sparse
from recsys.sparse import get_row_indices, replace_values


def compute_order_z_score(
    transitions: csr_array, observed: csr_array, held_out: csr_array, span: float, k: int, rng: np.random.Generator
) -> float:
    """Return the paired z-score of the nDCG from each user's latest items over that from random ones.

    Args:
        transitions: An items × items matrix that proposes next items.
        observed: The validation users' interaction matrix.
        held_out: A users × items matrix of the pairs to predict.
        span: The span of the recency weights.
        k: The number of items that are proposed per user.
        rng: Shuffles the histories.
    """
    positives = drop_negatives(observed)
    order = np.lexsort((rng.random(positives.nnz), get_row_indices(positives)))
    held_out_counts = np.diff(held_out.indptr).clip(1)
    ndcgs = []
    for history in (positives, replace_values(positives, positives.data[order])):
        candidates, values = retrieve_sparse(weight_by_recency(history, span), transitions, observed, k)
        lists = np.take_along_axis(candidates, np.argsort(-values, axis=1), axis=1)
        ndcgs.append(compute_list_metrics(find_hits(lists, held_out), held_out_counts, k)["ndcg"])
    differences = ndcgs[0] - ndcgs[1]
    return float(differences.sum() / max(np.linalg.norm(differences), 1e-9))
