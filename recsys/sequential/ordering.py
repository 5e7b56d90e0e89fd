"""Convert an interaction matrix to sequences of items."""

import numpy as np
from scipy.sparse import csr_array

from recsys.sparse import get_row_indices

GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples modulo 1 are an order unrelated to the item index


def sort_entries(positives: csr_array, rng: np.random.Generator | None = None) -> np.ndarray:
    """Return the permutation of the stored entries that puts each user's items in order of time.

    Args:
        positives: An interaction matrix without negative entries.
        rng: Shuffles tied items. With None they take a fixed pseudo-random order, whatever the other users are.
    """
    tie_keys = positives.indices * GOLDEN_RATIO % 1 if rng is None else rng.random(positives.nnz)
    row_stride = float(positives.data.max(initial=0)) + 2
    return np.argsort(get_row_indices(positives) * row_stride - positives.data - tie_keys / 2, kind="stable")


def build_latest_windows(positives: csr_array, max_length: int) -> np.ndarray:
    """Return each user's latest items, oldest first, of shape (users, at most `max_length`) and left-padded with -1."""
    items = np.append(positives.indices[sort_entries(positives)], -1)
    length = int(np.clip(np.diff(positives.indptr).max(initial=1), 1, max_length))
    entries = positives.indptr[1:, None] + np.arange(-length, 0)
    return items[np.where(entries >= positives.indptr[:-1, None], entries, -1)].astype(np.int64)
