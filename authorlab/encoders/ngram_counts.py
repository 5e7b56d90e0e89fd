"""Count the n-grams of symbol sequences. An n-gram is identified by a 64-bit hash, and never built as a string."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import prefetch

u64 = np.uint64
EMPTY_KEY = 0  # every hash is odd
ENTRY_BITS = 35  # the value of a hash-table slot packs a column index above an entry index
MAX_COUNT = 2**16 - 1
INITIAL_SLOT_COUNT = 1 << 12
MAX_LOAD_FACTOR = 0.7  # of an `NgramTable`
PREFETCH_DISTANCE = 16  # keys between prefetching a slot and probing it


@dataclass(frozen=True)
class NgramCounts:
    """A CSR matrix of shape (texts, n-grams), viewed through `rows`, so that taking a subset copies nothing.

    Attributes:
        keys: Each column's hash.
        indptr: The offsets of each text's entries.
        columns: Each entry's column.
        counts: Each entry's count, which saturates at `MAX_COUNT`.
        rows: The texts in this view.
    """

    keys: np.ndarray
    indptr: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    rows: np.ndarray

    def __getitem__(self, positions: np.ndarray) -> NgramCounts:
        return replace(self, rows=self.rows[positions])

    def select_ngrams(self, keys: np.ndarray) -> csr_array:
        """Return the counts of the n-grams with the hashes `keys`, of shape (rows, keys)."""
        shape = (len(self.indptr) - 1, len(self.keys) + 1)  # an absent key has index -1, the extra empty column
        matrix = csr_array((self.counts, self.columns, self.indptr), shape)
        return matrix[self.rows][:, pd.Index(self.keys).get_indexer(keys)].astype(float)

    def count_documents(self) -> np.ndarray:
        """Return each n-gram's document frequency among `rows`."""
        return _count_documents(self.rows, self.indptr, self.columns, len(self.keys))


class NgramTable:
    """A hash table from n-gram hashes to non-negative integers, which are 0 by default."""

    def __init__(self) -> None:
        self._slots = np.zeros((INITIAL_SLOT_COUNT, 2), u64)
        self._key_count = 0

    def add_values(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Add each of `values` to the value of its element of `keys`."""
        while self._key_count + len(keys) > MAX_LOAD_FACTOR * len(self._slots):
            self._slots = _resize_table(self._slots)
        self._key_count += _add_values(self._slots, keys, values.astype(u64))

    def get_values(self, keys: np.ndarray) -> np.ndarray:
        """Return the value of each of `keys`, as int32."""
        return _get_values(self._slots, keys)

    def select_items(self, min_value: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys whose value is at least the positive `min_value`, and their values."""
        keys, values = self._slots[self._slots[:, 1] >= min_value].T
        return keys.copy(), values.astype(np.int32)


def count_ngrams(symbols: np.ndarray, offsets: np.ndarray, min_order: int, max_order: int) -> NgramCounts:
    """Count the n-grams of `min_order` to `max_order` symbols in each text t, `symbols[offsets[t]:offsets[t + 1]]`."""
    keys, indptr, columns, counts = _count_ngrams(symbols, offsets, min_order, max_order)
    return NgramCounts(keys, indptr, columns, counts, np.arange(len(offsets) - 1))


@njit(nogil=True)
def hash_ngrams(symbols: np.ndarray, min_order: int, max_order: int) -> np.ndarray:
    """Return the hash of the n-gram at each (order − `min_order`, position), or `EMPTY_KEY` past the end."""
    hashes = np.zeros((max_order - min_order + 1, len(symbols)), u64)
    states = np.ones(len(symbols), u64)
    for order in range(1, max_order + 1):
        # Indexing every array by the loop variable alone lets LLVM vectorise the loops.
        last_symbols = symbols[order - 1 :]
        for position in range(len(last_symbols)):
            mixed = (states[position] ^ u64(last_symbols[position])) * u64(0x9E3779B97F4A7C15)
            states[position] = (mixed ^ (mixed >> u64(32))) * u64(0xD6E8FEB86659FD93) + u64(order)
        if order >= min_order:
            order_hashes = hashes[order - min_order]
            for position in range(len(last_symbols)):
                order_hashes[position] = states[position] | u64(1)
    return hashes


@njit(inline="always")
def _find_slot(table: np.ndarray, key: np.uint64) -> np.uint64:
    """Return the slot that holds `key`, or else the empty one where it belongs, by linear probing."""
    mask = u64(len(table) - 1)
    slot = (key >> u64(32)) & mask
    while table[slot, 0] != key and table[slot, 0] != EMPTY_KEY:
        slot = (slot + u64(1)) & mask
    return slot


@njit(inline="always")
def _prefetch_slot(table: np.ndarray, keys: np.ndarray, index: int) -> None:
    """Prefetch the slot of the key that is `PREFETCH_DISTANCE` after `keys[index]`."""
    key = keys[u64(min(index + PREFETCH_DISTANCE, len(keys) - 1))]
    prefetch(table, 2 * np.int64((key >> u64(32)) & u64(len(table) - 1)))


@njit(nogil=True)
def _add_values(table: np.ndarray, keys: np.ndarray, values: np.ndarray) -> int:
    """Return the number of new keys."""
    new_key_count = 0
    for index in range(len(keys)):
        _prefetch_slot(table, keys, index)
        slot = _find_slot(table, keys[index])
        new_key_count += table[slot, 0] == EMPTY_KEY
        table[slot, 0] = keys[index]
        table[slot, 1] += values[index]
    return new_key_count


@njit(nogil=True)
def _get_values(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    values = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        _prefetch_slot(table, keys, index)
        values[index] = table[_find_slot(table, keys[index]), 1]
    return values


@njit(nogil=True)
def _resize_table(table: np.ndarray) -> np.ndarray:
    resized = np.zeros((2 * len(table), 2), u64)
    for slot in range(len(table)):
        if table[slot, 0] != EMPTY_KEY:
            new_slot = _find_slot(resized, table[slot, 0])
            resized[new_slot, 0] = table[slot, 0]
            resized[new_slot, 1] = table[slot, 1]
    return resized


@njit(nogil=True)
def _count_ngrams(
    symbols: np.ndarray, offsets: np.ndarray, min_order: int, max_order: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # A slot holds a hash, and its column packed with its latest entry, so that an n-gram costs one cache miss.
    table = np.zeros((INITIAL_SLOT_COUNT, 2), u64)
    capacity = len(symbols) * (max_order - min_order + 1)  # untouched pages take no memory
    columns = np.empty(capacity, np.int32)
    counts = np.empty(capacity, np.uint16)
    indptr = np.zeros_like(offsets)
    column_count = 0
    entry_count = 0
    for text in range(len(offsets) - 1):
        hashes = hash_ngrams(symbols[offsets[text] : offsets[text + 1]], min_order, max_order).ravel()
        while 2 * (column_count + len(hashes)) > len(table):
            table = _resize_table(table)
        column_count, entry_count = _count_text(hashes, table, columns, counts, column_count, entry_count)
        indptr[text + 1] = entry_count
    keys = np.empty(column_count, u64)
    for index in range(len(table)):
        if table[index, 0] != EMPTY_KEY:
            keys[table[index, 1] >> u64(ENTRY_BITS)] = table[index, 0]
    return keys, indptr, columns[:entry_count], counts[:entry_count]


@njit(nogil=True)
def _count_text(
    hashes: np.ndarray, table: np.ndarray, columns: np.ndarray, counts: np.ndarray, column_count: int, first_entry: int
) -> tuple[int, int]:
    """Append one text's entries to `columns` and `counts`, and return the new numbers of columns and of entries."""
    entry_count = first_entry
    counts[first_entry : first_entry + len(hashes)] = 0
    for index in range(len(hashes)):
        _prefetch_slot(table, hashes, index)
        key = hashes[index]
        if key == EMPTY_KEY:
            continue
        slot = _find_slot(table, key)
        if table[slot, 0] == EMPTY_KEY:
            table[slot, 0] = key
            table[slot, 1] = u64(column_count) << u64(ENTRY_BITS) | u64(entry_count)
            column_count += 1
        column = table[slot, 1] >> u64(ENTRY_BITS)
        latest_entry = np.int64(table[slot, 1] & u64(2**ENTRY_BITS - 1))
        # Whether this text has the n-gram already is unpredictable, so arithmetic replaces the branch.
        entry = latest_entry + ((latest_entry - first_entry) >> 63 & (entry_count - latest_entry))
        entry_count += entry == entry_count
        columns[u64(entry)] = column
        counts[u64(entry)] += counts[u64(entry)] < MAX_COUNT
        table[slot, 1] = column << u64(ENTRY_BITS) | u64(entry)
    return column_count, entry_count


@njit(nogil=True)
def _count_documents(rows: np.ndarray, indptr: np.ndarray, columns: np.ndarray, column_count: int) -> np.ndarray:
    frequencies = np.zeros(column_count, np.int32)
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            frequencies[columns[entry]] += 1
    return frequencies


@njit(nogil=True)
def write_weights(
    rows: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    column_map: np.ndarray,
    column_weights: np.ndarray,
    count_weights: np.ndarray,
    row_norm: float,
    cursors: np.ndarray,
    output_indices: np.ndarray,
    output_weights: np.ndarray,
) -> None:
    """Append the weighted n-grams of `rows` to the rows of an output CSR matrix.

    Args:
        rows: The texts to write.
        indptr: As in `NgramCounts`.
        columns: As in `NgramCounts`.
        counts: As in `NgramCounts`.
        column_map: The output column of each n-gram, or -1 for one outside the vocabulary.
        column_weights: The weight of each output column.
        count_weights: The weight of each count.
        row_norm: The L2 norm to which each row's new entries are scaled, or 0 to leave them unscaled.
        cursors: For each of `rows`, the position of its next output entry. It is advanced in place.
        output_indices: The output's column indices. If it is empty, only `cursors` changes, which measures the rows.
        output_weights: The output's values.
    """
    for index, row in enumerate(rows):
        position = cursors[index]
        entries = slice(indptr[row], indptr[row + 1])
        row_columns, row_counts = columns[entries], counts[entries]
        if not len(output_indices):
            for column in row_columns:
                position += column_map[np.uint32(column)] >= 0
            cursors[index] = position
            continue
        squared_norm = 0.0
        for entry in range(len(row_columns)):
            column = column_map[np.uint32(row_columns[entry])]
            if column >= 0:
                weight = count_weights[row_counts[entry]] * column_weights[np.uint32(column)]
                output_indices[u64(position)] = column
                output_weights[u64(position)] = weight
                squared_norm += weight * weight
                position += 1
        if row_norm and squared_norm:
            scale = np.float32(row_norm / np.sqrt(squared_norm))
            row_weights = output_weights[cursors[index] : position]
            for entry in range(len(row_weights)):
                row_weights[entry] *= scale
        cursors[index] = position
