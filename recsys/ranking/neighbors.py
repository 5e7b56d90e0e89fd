"""Sparse items × items similarity matrices from pairs of items in the same history."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import prefetch
from authorlab.utils.threads import map_in_threads
from recsys.linalg import PREFETCH_DISTANCE, ROWS_PER_TASK
from recsys.ranking.candidates import extract_largest_sums, to_sparse
from recsys.ranking.config import NeighborConfig
from recsys.sparse import count_column_entries, count_row_entries, get_csr_arrays, scale_matrix


def compute_cooccurrence_neighbors(interactions: csr_array, config: NeighborConfig) -> csr_array:
    """Return the largest S_ij = Σ_u n_u^−½ / ((m_i + 1)(m_j + 1)^β) of each row, as in RP³β.

    The sum is over the users of both items, n and m count interactions, and β is `config.cooccurrence_damping`.
    """
    item_counts = count_column_entries(interactions) + 1
    sums = _sum_pairs(
        interactions,
        lag_weights=np.ones(2 * config.cooccurrence_window + 1),
        user_weights=count_row_entries(interactions).clip(1) ** -0.5,
        item_weights=item_counts**-config.cooccurrence_damping,
        neighbor_count=config.cooccurrence_count,
        max_users_per_item=config.max_users_per_item,
        is_sequential=False,
    )
    return scale_matrix(sums, 1 / item_counts)


def compute_cosine_neighbors(interactions: csr_array, neighbor_count: int, shrinkage: float) -> csr_array:
    """Return the largest S_ij = c_ij / √((m_i + h)(m_j + h)) of each row, where c_ij counts the users of both items."""
    item_weights = (count_column_entries(interactions) + shrinkage).clip(1) ** -0.5
    sums = _sum_pairs(
        interactions,
        lag_weights=np.ones(2 * int(count_row_entries(interactions).max(initial=0)) + 1),
        user_weights=np.ones(interactions.shape[0]),
        item_weights=item_weights,
        neighbor_count=neighbor_count,
        max_users_per_item=interactions.shape[0] + 1,
        is_sequential=False,
    )
    return scale_matrix(sums, item_weights)


def compute_transition_neighbors(interactions: csr_array, config: NeighborConfig) -> csr_array:
    """Return the largest S_ij = Σ_u w(d) / ((m_i + 1)^½ (m_j + 1)^β) of each row, where j is d items after i.

    w(d) is exp(−|d| / `transition_span`), times `backward_weight` unless d > 0, and β is `transition_damping`.
    """
    lags = np.arange(-config.transition_window, config.transition_window + 1)
    item_counts = count_column_entries(interactions) + 1
    sums = _sum_pairs(
        interactions,
        lag_weights=np.exp(-abs(lags) / config.transition_span) * np.where(lags > 0, 1, config.backward_weight),
        user_weights=np.ones(interactions.shape[0]),
        item_weights=item_counts**-config.transition_damping,
        neighbor_count=config.transition_count,
        max_users_per_item=config.max_users_per_item,
        is_sequential=True,
    )
    return scale_matrix(sums, item_counts**-0.5)


def _sum_pairs(
    interactions: csr_array,
    *,
    lag_weights: np.ndarray,
    user_weights: np.ndarray,
    item_weights: np.ndarray,
    neighbor_count: int,
    max_users_per_item: int,
    is_sequential: bool,
) -> csr_array:
    """Sum the weights of item pairs within a window of `len(lag_weights)` entries, and keep each row's largest."""
    indptr, items, recency_ranks = get_csr_arrays(interactions)
    if is_sequential:
        items, recency_ranks = _sort_chronologically(indptr, items, recency_ranks)
    else:
        recency_ranks = recency_ranks[:0]
    item_count = interactions.shape[1]
    entry_ids = np.arange(len(items), dtype=np.uint32)
    entries_by_item = csr_array((entry_ids, items.view(np.int32), interactions.indptr), interactions.shape).tocsc()
    neighbors = np.full((item_count, neighbor_count), -1, np.int32)
    values = np.zeros(neighbors.shape, np.float32)
    arguments = (
        *get_csr_arrays(entries_by_item)[:2],
        entries_by_item.data,
        *(indptr, items, recency_ranks),
        *(weights.astype(np.float32) for weights in (lag_weights, user_weights, item_weights)),
        *(max_users_per_item, neighbors, values),
    )
    map_in_threads(
        lambda start: _accumulate_pairs(start, min(start + ROWS_PER_TASK, item_count), *arguments),
        range(0, item_count, ROWS_PER_TASK),
    )
    return to_sparse(neighbors, values, item_count)


@njit(nogil=True)
def _sort_chronologically(
    indptr: np.ndarray, items: np.ndarray, recency_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `items` and `recency_ranks` with each user's entries sorted from oldest to latest."""
    order = np.empty(len(items), np.int64)
    for user in range(len(indptr) - 1):
        start, stop = indptr[user], indptr[user + 1]
        order[start:stop] = start + np.argsort(-recency_ranks[start:stop])
    return items[order], recency_ranks[order]


@njit(nogil=True)
def _accumulate_pairs(
    start_item: int,
    stop_item: int,
    item_indptr: np.ndarray,
    users: np.ndarray,
    entries: np.ndarray,
    user_indptr: np.ndarray,
    items: np.ndarray,
    recency_ranks: np.ndarray,
    lag_weights: np.ndarray,
    user_weights: np.ndarray,
    item_weights: np.ndarray,
    max_users_per_item: int,
    neighbors: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill the rows `start_item:stop_item` of `neighbors` and `values`. Empty `recency_ranks` disable lag weights."""
    sums = np.zeros(len(neighbors), np.float32)
    touched = np.empty(len(neighbors) + 1, np.uint32)
    window = len(lag_weights) // 2
    for item in range(start_item, stop_item):
        touched_count = np.uint64(0)
        stride = (item_indptr[item + 1] - item_indptr[item]) // max_users_per_item + 1
        for position in range(item_indptr[item], item_indptr[item + 1], stride):
            upcoming = min(position + PREFETCH_DISTANCE * stride, len(users) - 1)
            prefetch(user_indptr, users[upcoming])
            prefetch(user_weights, users[upcoming])
            for offset in (-16, 0, 16):
                prefetch(items, entries[upcoming] + offset)
            user = users[position]
            entry = np.int64(entries[position])
            user_weight = user_weights[user] * np.float32(stride)
            start = max(user_indptr[user], entry - window)
            stop = min(user_indptr[user + 1], entry + window + 1)
            for index in range(np.uint64(start), np.uint64(stop)):
                weight = user_weight
                if len(recency_ranks):
                    lag = min(max(int(recency_ranks[entry] - recency_ranks[index]), -window), window)
                    weight *= lag_weights[np.uint64(window + lag)]
                neighbor = items[index]
                previous_sum = sums[neighbor]
                touched[touched_count] = neighbor
                touched_count += np.uint64(previous_sum == 0)
                sums[neighbor] = previous_sum + weight
        sums[item] = 0
        for neighbor in touched[:touched_count]:
            sums[neighbor] *= item_weights[neighbor]
        extract_largest_sums(sums, touched[:touched_count], values[item], neighbors[item])
