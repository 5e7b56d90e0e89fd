"""A ridge regression from a user's exponentially decayed history to the next item."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from recsys.linalg import invert_positive_definite
from recsys.sequential.ordering import sort_entries

WINDOW_SPANS = 10  # pairs that are further apart weigh under 0.005%, and are skipped


def fit_next_item_regression(
    positives: csr_array, item_count: int, span: float, penalty: float, rng: np.random.Generator, device: str = "cpu"
) -> np.ndarray:
    """Return the B that minimises Σ_t ‖y_t − x_t B‖² + λ‖B‖², of shape (`item_count`, `item_count`).

    y_t is the one-hot vector of a user's item t, and x_t = Σ_{s<t} d^(t−1−s) y_s, with d = exp(−1 / `span`).

    Args:
        positives: An interaction matrix without negative entries.
        item_count: The number of leading items that the regression covers.
        span: The number of later items over which an item's weight falls by a factor of e.
        penalty: λ(1 − d²), which makes its effect comparable between spans.
        rng: Shuffles tied items.
        device: The device that computes the inverse.
    """
    decay = np.exp(-1 / span)
    items = positives.indices[sort_entries(positives, rng)].astype(np.int32)
    powers = (decay ** np.arange(int(WINDOW_SPANS * span) + 2)).astype(np.float32)
    moments = np.zeros((item_count, item_count, 2), np.float32)
    _accumulate_moments(positives.indptr.astype(np.int64), items, powers, moments)
    gram = moments[..., 0] + moments[..., 0].T
    gram[np.diag_indices(item_count)] += penalty
    gram /= np.float32(1 - decay**2)
    return invert_positive_definite(gram, device) @ np.ascontiguousarray(moments[..., 1])


@njit(nogil=True)
def _accumulate_moments(indptr: np.ndarray, items: np.ndarray, powers: np.ndarray, moments: np.ndarray) -> None:
    """Add half of (1 − d²) XᵀX, up to symmetry, to `moments[..., 0]`, and XᵀY to `moments[..., 1]`.

    The sum over t is a geometric series, so each pair of a history's items is visited once. `powers` holds dⁿ.
    """
    item_count = len(moments)
    for user in range(len(indptr) - 1):
        start, stop = indptr[user], indptr[user + 1]
        series = (1 - np.float64(powers[1]) ** (2 * np.arange(stop - start)[::-1])).astype(np.float32)
        for earlier in range(start, stop):
            if items[earlier] >= item_count:
                continue
            row = moments[items[earlier]]
            row[items[earlier], 0] += series[earlier - start] / 2
            for later in range(earlier + 1, min(stop, earlier + len(powers))):
                if items[later] < item_count:
                    row[items[later], 0] += powers[later - earlier] * series[later - start]
                    row[items[later], 1] += powers[later - earlier - 1]
