"""The interaction matrix: each user's history as a row of a sparse users × items matrix.

A positive interaction stores its recency rank: one more than the number of the user's later positive interactions.
Tied items share a rank, so without an order every rank is 1. A negative interaction stores -1, which only excludes the
item from recommendation.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus, build_authorship_matrix
from authorlab.numerics.jit import njit
from authorlab.splits.given import get_user_indices
from recsys.sparse import binarize, get_row_indices, lookup_indices, replace_values

MAX_RECENCY_SPANS = 6  # older items would weigh under 0.3%, and are dropped to keep the matrix sparse


def lookup_row_users(data: Corpus, users: pd.Index) -> np.ndarray:
    """Return the index in `users` of each row's user, or -1."""
    return lookup_indices(users, data.authors)[get_user_indices(data)]


def lookup_row_items(data: Corpus, items: pd.Index) -> np.ndarray:
    """Return the index in `items` of each row's item, or -1."""
    column = data.require("item", "a recommendation model").cat
    return lookup_indices(items, column.categories)[column.codes.to_numpy()]


def build_interaction_matrix(
    data: Corpus, users: pd.Index, items: pd.Index, min_rating: float | None = None, file_order: bool = False
) -> csr_array:
    """Build the interaction matrix. A pair with any positive row is positive, as of the latest such row.

    Args:
        data: The interactions. Rows of other users or items are ignored.
        users: The user of each matrix row.
        items: The item of each matrix column.
        min_rating: The rating below which an interaction is negative. With None, all are positive.
        file_order: Whether rows with equal timestamps, or none, are ordered as in the file. Otherwise they tie.
    """
    item_indices = lookup_row_items(data, items)
    user_indices = lookup_row_users(data, users)
    shape = (len(users), len(items))
    has_negatives = min_rating is not None and "rating" in data.rows
    if "timestamp" not in data.rows and not has_negatives and not file_order:
        if min(user_indices.min(initial=0), item_indices.min(initial=0)) < 0:
            is_known = (user_indices >= 0) & (item_indices >= 0)
            user_indices, item_indices = user_indices[is_known], item_indices[is_known]
        return binarize(build_authorship_matrix(user_indices, item_indices, shape))
    times = np.array(data.rows["timestamp"], float) if "timestamp" in data.rows else np.zeros(len(data))
    if file_order:
        times[np.lexsort((data.rows["row"].to_numpy(), times))] = np.arange(len(data))
    if has_negatives:
        times[data.rows["rating"].to_numpy() < min_rating] = -np.inf
    interactions = csr_array(_rank_by_recency(user_indices, item_indices, times, *shape), shape=shape)
    interactions.sort_indices()
    return interactions


@njit(nogil=True)
def _rank_by_recency(
    user_indices: np.ndarray, item_indices: np.ndarray, times: np.ndarray, user_count: int, item_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR arrays (data, indices, indptr) of the interaction matrix. A time of -inf marks a negative row."""
    # Counting sort by user. Each cursor ends at the end of its user's rows.
    cursors = np.zeros(user_count + 1, np.int64)
    for row in range(len(user_indices)):
        if user_indices[row] >= 0 and item_indices[row] >= 0:
            cursors[user_indices[row] + 1] += 1
    cursors = cursors.cumsum()
    columns = np.empty(cursors[-1], np.int32)
    sorted_times = np.empty(cursors[-1])
    for row in range(len(user_indices)):
        user = user_indices[row]
        if user >= 0 and item_indices[row] >= 0:
            columns[cursors[user]] = item_indices[row]
            sorted_times[cursors[user]] = times[row]
            cursors[user] += 1

    ranks = np.empty(len(sorted_times), np.float32)
    indptr = np.zeros(user_count + 1, np.int32)
    last_user_of_item = np.full(item_count, -1)
    entry_count = 0
    start = 0
    for user in range(user_count):
        user_items = columns[start : cursors[user]].copy()
        user_times = sorted_times[start : cursors[user]]
        start = cursors[user]
        rank = 1
        previous_time = np.inf
        has_distinct_times = len(user_items) > 1 and user_times.min() < user_times.max()
        for index in np.argsort(-user_times) if has_distinct_times else np.arange(len(user_items)):
            if last_user_of_item[user_items[index]] != user:
                if user_times[index] < previous_time:
                    rank = entry_count - indptr[user] + 1
                    previous_time = user_times[index]
                last_user_of_item[user_items[index]] = user
                columns[entry_count] = user_items[index]
                ranks[entry_count] = rank if previous_time > -np.inf else -1
                entry_count += 1
        indptr[user + 1] = entry_count
    return ranks[:entry_count].copy(), columns[:entry_count].copy(), indptr


def append_interactions(earlier: csr_array, later: csr_array) -> csr_array:
    """Concatenate two interaction matrices in time. Where both have an entry, that of `later` replaces the other."""
    earlier = csr_array(earlier - earlier.multiply(later != 0))
    later_counts = np.diff(drop_negatives(later).indptr)
    earlier.data += (earlier.data > 0) * later_counts[get_row_indices(earlier)]
    return csr_array(earlier + later)


def weight_by_recency(interactions: csr_array, span: float) -> csr_array:
    """Return the positive interactions, each weighted by exp(−number of later ones / `span`)."""
    ranks = drop_negatives(interactions)
    values = np.exp((1 - ranks.data) / span) * ((ranks.data < MAX_RECENCY_SPANS * span) | (ranks.data == 1))
    weights = replace_values(ranks, values).copy()
    weights.eliminate_zeros()
    return weights


def drop_negatives(interactions: csr_array) -> csr_array:
    """Return only the positive entries of an interaction matrix."""
    if interactions.data.min(initial=1) > 0:
        return interactions
    return csr_array(interactions.multiply(interactions > 0))
