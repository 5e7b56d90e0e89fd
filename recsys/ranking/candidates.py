"""User-item products that are never materialised: only each row's largest entries, or the entries at given columns.

A candidate array has the shape (users, slots) and holds item indices in no particular order. An empty slot holds -1.
"""

import numpy as np
from scipy.sparse import csr_array
lazy import torch

from authorlab.numerics.jit import njit
from authorlab.numerics.topk import select_top_k
from authorlab.utils.devices import to_device, to_numpy
from authorlab.utils.threads import map_in_threads
from recsys.sparse import get_csr_arrays, get_row_indices

ROWS_PER_BLOCK = 2048  # rows that one thread processes at a time
TOUCHED_MARK = np.float32(1e-30)  # added to every term, so that a sum that was touched is never zero
# A key is the bit pattern of a float32 read as an int32, which orders positive numbers correctly.
ZERO_KEY = int(np.float32(1e-20).view(np.int32))  # above any sum of `TOUCHED_MARK` alone
MINUS_INFINITY_KEY = int(np.float32(-np.inf).view(np.int32)) ^ 0x7FFFFFFF


@njit(nogil=True)
def _count_above(keys: np.ndarray, threshold: np.int32) -> np.int32:
    count = np.int32(0)
    for index in range(len(keys)):
        count = np.int32(count + (keys[index] > threshold))
    return count


@njit(nogil=True)
def _select_largest_keys(keys: np.ndarray, floor: int, selected: np.ndarray) -> int:
    """Fill `selected` with the indices of the largest keys above `floor`, and return how many there are.

    The threshold is found by bisection, because counting vectorises where a heap would mispredict its branches.
    """
    low, high = floor, 2**31 - 1
    count = _count_above(keys, np.int32(floor))
    while count > len(selected) and high - low > 1:
        middle = (low + high) // 2
        count_above = _count_above(keys, np.int32(middle))
        if count_above >= len(selected):
            low = middle
            count = count_above
        else:
            high = middle
    tie_slots = len(selected) - _count_above(keys, np.int32(high)) if count > len(selected) else len(selected)
    selected_count = 0
    for index in range(len(keys)):
        if keys[index] > low and (keys[index] > high or tie_slots > 0):
            tie_slots -= keys[index] <= high
            selected[selected_count] = index
            selected_count += 1
    return selected_count


def retrieve_dense(users: np.ndarray, items: np.ndarray, seen: csr_array, count: int, device: str) -> np.ndarray:
    """Return the candidates with the largest entries of `users @ items.T`.

    Args:
        users: Vectors of shape (users, dimensions).
        items: Vectors of shape (items, dimensions), already on `device`.
        seen: A users × items matrix whose stored entries are excluded.
        count: The number of candidates per user.
        device: The device that computes the product.
    """
    scores = to_device(users, device) @ items.T
    scores[to_device(get_row_indices(seen), device), to_device(seen.indices, device)] = -np.inf
    count = min(count, len(items))
    if device == "cpu":
        return select_dense_candidates(scores, count)
    values, columns = map(to_numpy, torch.topk(scores, count))
    return np.where(values > -np.inf, columns, -1).astype(np.int32)


@njit(nogil=True)
def select_dense_candidates(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the candidates with the `count` largest finite float32 `scores` of each row, which are overwritten."""
    candidates = np.full((len(scores), count), -1, np.int32)
    for row in range(len(scores)):
        keys = scores[row].view(np.int32)
        for index in range(len(keys)):  # the bit patterns of negative numbers are in reverse order
            keys[index] ^= (keys[index] >> 31) & 0x7FFFFFFF
        _select_largest_keys(keys, MINUS_INFINITY_KEY, candidates[row])
    return candidates


def retrieve_sparse(left: csr_array, right: csr_array, seen: csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the `count` largest entries in each row of the non-negative product `left @ right`, outside `seen`.

    Returns:
        The candidates and their values, both of shape (rows, `count`).
    """
    candidates = np.full((left.shape[0], count), -1, np.int32)
    values = np.zeros(candidates.shape, np.float32)
    _select_sparse_candidates(
        *get_csr_arrays(left), *get_csr_arrays(right), *get_csr_arrays(seen)[:2], right.shape[1], candidates, values
    )
    return candidates, values


@njit(nogil=True)
def _select_sparse_candidates(
    left_indptr: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_indptr: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    seen_indptr: np.ndarray,
    seen_columns: np.ndarray,
    column_count: int,
    candidates: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `candidates` and `values` with the largest unseen entries in each row of the CSR product left @ right."""
    sums = np.zeros(column_count, np.float32)
    touched = np.empty(column_count + 1, np.uint32)
    for row in range(len(candidates)):
        touched_count = np.uint64(0)
        for entry in range(left_indptr[row], left_indptr[row + 1]):
            weight = left_values[entry]
            start, stop = right_indptr[left_columns[entry]], right_indptr[left_columns[entry] + 1]
            for index in range(np.uint64(start), np.uint64(stop)):
                touched[touched_count] = right_columns[index]
                touched_count += np.uint64(sums[right_columns[index]] == 0)
                sums[right_columns[index]] += weight * right_values[index] + TOUCHED_MARK
        for column in seen_columns[seen_indptr[row] : seen_indptr[row + 1]]:
            sums[column] = 0
        extract_largest_sums(sums, touched[:touched_count], values[row], candidates[row])


@njit(nogil=True)
def extract_largest_sums(sums: np.ndarray, touched: np.ndarray, values: np.ndarray, columns: np.ndarray) -> None:
    """Write the largest of `sums[touched]` to `values` and their indices to `columns`, and reset those sums to 0."""
    gathered = np.empty(len(touched), np.float32)
    for index in range(len(touched)):
        gathered[index] = sums[touched[index]]
        sums[touched[index]] = 0
    for index in range(_select_largest_keys(gathered.view(np.int32), ZERO_KEY, columns)):
        values[index] = gathered[columns[index]]
        columns[index] = touched[columns[index]]


def multiply_pruned(left: csr_array, right: csr_array, excluded: csr_array, count: int) -> csr_array:
    """Return `left @ right` with only the `count` largest entries per row, outside the entries of `excluded`."""
    blocks = [slice(start, start + ROWS_PER_BLOCK) for start in range(0, max(left.shape[0], 1), ROWS_PER_BLOCK)]
    results = map_in_threads(lambda rows: retrieve_sparse(left[rows], right, excluded[rows], count), blocks)
    candidates, values = map(np.concatenate, zip(*results))
    return to_sparse(candidates, values, right.shape[1])


def to_sparse(candidates: np.ndarray, values: np.ndarray, column_count: int) -> csr_array:
    """Return a matrix that stores the positive `values` at the columns `candidates`."""
    mask = (candidates >= 0) & (values > 0)
    indptr = np.append(0, mask.sum(axis=1).cumsum()).astype(np.int32)
    return csr_array((values[mask], candidates[mask].astype(np.int32), indptr), shape=(len(candidates), column_count))


def gather_sparse_product(left: csr_array, right: csr_array, candidates: np.ndarray) -> np.ndarray:
    """Return the entries of `left @ right` at `candidates`, with the shape of `candidates`."""
    return _gather_sparse_product(*get_csr_arrays(left), *get_csr_arrays(right), right.shape[1], candidates)[:, 1:]


@njit(nogil=True)
def _gather_sparse_product(
    left_indptr: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_indptr: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    column_count: int,
    candidates: np.ndarray,
) -> np.ndarray:
    """Return the entries of the CSR product left @ right at the columns `candidates` of each row."""
    products = np.zeros((len(candidates), candidates.shape[1] + 1), np.float32)
    # Each column's slot in `products`, or 0 if it is no candidate. The extra entry absorbs the candidate -1.
    slots = np.zeros(column_count + 1, np.uint32)
    for row in range(len(candidates)):
        for slot in range(candidates.shape[1]):
            slots[candidates[row, slot]] = slot + 1
        for entry in range(left_indptr[row], left_indptr[row + 1]):
            weight = left_values[entry]
            start, stop = right_indptr[left_columns[entry]], right_indptr[left_columns[entry] + 1]
            for index in range(np.uint64(start), np.uint64(stop)):
                if slots[right_columns[index]]:
                    products[row, slots[right_columns[index]]] += weight * right_values[index]
        for column in candidates[row]:
            slots[column] = 0
    return products


def gather_square_product(left: csr_array, square: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the entries of `left @ square` at `candidates`, treating the dense `square` as padded with zeros."""
    return _gather_square_product(*get_csr_arrays(left), square, candidates)


@njit(nogil=True)
def _gather_square_product(
    indptr: np.ndarray, left_columns: np.ndarray, left_values: np.ndarray, square: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """Compute `gather_square_product` from the CSR arrays of `left`."""
    products = np.zeros(candidates.shape, np.float32)
    for row in range(len(candidates)):
        is_inside = (candidates[row] >= 0) & (candidates[row] < len(square))
        columns = (candidates[row] * is_inside).astype(np.uint32)
        sums = products[row]
        for entry in range(indptr[row], indptr[row + 1]):
            if left_columns[entry] < len(square):
                weight = left_values[entry]
                source = square[left_columns[entry]]
                for slot in range(len(columns)):
                    sums[slot] += weight * source[columns[slot]]
        sums *= is_inside
    return products


@njit(nogil=True, fastmath=True)
def gather_dense_product(
    users: np.ndarray, items: np.ndarray, candidates: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Return the entries of `users[:, start:stop] @ items[:, start:stop].T` at `candidates`."""
    products = np.empty(candidates.shape, np.float32)
    for row in range(len(candidates)):
        user_vector = users[row, start:stop]
        for slot in range(candidates.shape[1]):
            item_vector = items[candidates[row, slot], start:stop]
            total = np.float32(0)
            for dimension in range(len(user_vector)):
                total += user_vector[dimension] * item_vector[dimension]
            products[row, slot] = total
    return products


def merge_candidates(*arrays: np.ndarray) -> np.ndarray:
    """Concatenate candidate arrays, sort each row, and replace duplicates with -1."""
    candidates = np.sort(np.hstack(arrays, dtype=np.int32), axis=1)
    candidates[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = -1
    return candidates


@njit(nogil=True)
def select_top_rows_per_group(values: np.ndarray, offsets: np.ndarray, count: int) -> np.ndarray:
    """Find, for each group of rows and each column, the rows with the largest positive values.

    Args:
        values: An array of shape (rows, columns).
        offsets: The bounds of the groups of consecutive rows, of shape (groups + 1,).
        count: The number of rows to find.

    Returns:
        Row indices of shape (groups, columns, `count`), padded with -1.
    """
    top_rows = np.full((len(offsets) - 1, values.shape[1], count), -1)
    for group in range(len(top_rows)):
        group_values = values[offsets[group] : offsets[group + 1]].T.copy()
        order = select_top_k(group_values, count)
        for column, rank in np.ndindex(order.shape):
            if group_values[column, order[column, rank]] > 0:
                top_rows[group, column, rank] = offsets[group] + order[column, rank]
    return top_rows
