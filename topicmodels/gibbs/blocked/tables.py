"""Convert between a chain's slots and the blocked sampler's tables."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import CACHE_LINE, allocate_aligned
from topicmodels.gibbs.blocked.kernel import Tables, get_block_dtype
from topicmodels.gibbs.blocked.layout import MAX_SHORT_LENGTH, Layout, get_count_type, get_topic_columns
from topicmodels.gibbs.problem import Problem


def build_tables(problem: Problem, layout: Layout, chain: int, slots: np.ndarray) -> Tables:
    """Count the tables of one chain from its `slots`, with its current α."""
    priors = problem.priors
    doc_width, width, block_count = layout.doc_width, layout.width, layout.block_count
    author_count = problem.author_count if priors.author_topics else 1
    topic_columns = get_topic_columns(priors)
    alpha = allocate_aligned(width)
    alpha[topic_columns] = problem.alpha[chain]
    tables = Tables(
        columns=np.empty(len(slots), np.uint16),
        texts=allocate_aligned(len(layout.texts), layout.texts.dtype),
        bags=np.full(layout.texts["bag_size"].sum(), width, np.uint16),
        short_rows=allocate_aligned(layout.short_row_count * doc_width, np.uint8),
        long_rows=allocate_aligned(layout.long_row_count * doc_width, get_count_type(problem.texts)),
        author_rows=allocate_aligned((author_count, width - doc_width), np.int32),
        author_totals=allocate_aligned((author_count, CACHE_LINE // 8), float),
        words=allocate_aligned((layout.word_row_count, width)),
        blocks=allocate_aligned(block_count, get_block_dtype(doc_width, width)),
        alpha=alpha,
        doc_alpha_total=float(alpha[:doc_width].sum(dtype=float)),
        doc_delta=float(priors.delta[0]),
        author_delta=float(priors.delta[1]),
        key=problem.keys[chain],
    )
    tables.texts[:] = layout.texts
    slot_columns = np.zeros(priors.width, np.uint16)
    slot_columns[priors.topic_slots] = topic_columns
    _count_tokens(layout, tables, slots, slot_columns)
    tables.author_totals[:, 0] += np.float32(alpha[doc_width:].sum(dtype=float))  # so that adding counts is exact
    tables.blocks["totals"] += np.repeat(layout.beta_totals, [doc_width, width - doc_width], axis=1)
    return tables


@njit(nogil=True)
def _count_tokens(layout: Layout, tables: Tables, slots: np.ndarray, slot_columns: np.ndarray) -> None:
    """Fill the assignments, the bags and all counts of the empty `tables` from `slots`."""
    token = 0
    for cell in range(layout.block_count**2):
        totals = tables.blocks[cell % layout.block_count].totals
        for run in layout.runs[layout.run_offsets[cell] : layout.run_offsets[cell + 1]]:
            for position in range(run.first_position, run.first_position + run.length):
                column = slot_columns[slots[layout.token_indices[token]]]
                tables.columns[position] = column
                tables.words[run.row, column] += 1
                totals[column] += 1
                token += 1
    for text in tables.texts:
        for index in range(text.length):
            column = np.int64(slot_columns[slots[text.first_token + index]])
            if column >= layout.doc_width:
                tables.author_rows[text.author, column - layout.doc_width] += 1
                tables.author_totals[text.author, 0] += 1
            else:
                text.doc_token_count += 1
                if text.bag_size:
                    tables.bags[text.bag_offset + index] = column
                elif text.length <= MAX_SHORT_LENGTH:
                    tables.short_rows[text.row_offset + column] += 1
                else:
                    tables.long_rows[text.row_offset + column] += 1


@njit(nogil=True)
def write_slots(layout: Layout, columns: np.ndarray, column_slots: np.ndarray, slots: np.ndarray) -> None:
    """Write the assignments `columns` to `slots`, in the order of the texts."""
    token = 0
    for run in layout.runs:
        for position in range(run.first_position, run.first_position + run.length):
            slots[layout.token_indices[token]] = column_slots[columns[position]]
            token += 1


def count_ranges(values: np.ndarray, starts: np.ndarray, ends: np.ndarray, selected: np.ndarray) -> csr_array:
    """Return how often each of the `selected` values occurs in each range of `values`, as (ranges, selected)."""
    indices = np.full(np.iinfo(values.dtype).max + 1, -1, np.int32)
    indices[selected] = np.arange(len(selected))
    max_entry_count = int((ends - starts).clip(max=len(selected)).sum())
    counts = csr_array(
        _count_ranges(values, starts, ends, indices, max_entry_count), shape=(len(starts), len(selected))
    )
    counts.sort_indices()
    return counts


@njit(nogil=True)
def _count_ranges(
    values: np.ndarray, starts: np.ndarray, ends: np.ndarray, value_indices: np.ndarray, max_entry_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the unsorted CSR arrays of `count_ranges`, where `value_indices` is -1 for an unselected value."""
    data = np.empty(max_entry_count, np.int32)
    indices = np.empty(max_entry_count + 1, np.int32)
    indptr = np.zeros(len(starts) + 1, np.int64)
    counts = np.zeros(len(value_indices), np.int32)
    entry_count = 0
    for row in range(len(starts)):
        for value in values[starts[row] : ends[row]]:
            indices[entry_count] = value
            entry_count += (counts[value] == 0) & (value_indices[value] >= 0)
            counts[value] += 1
        for entry in range(indptr[row], entry_count):
            value = indices[entry]
            indices[entry] = value_indices[value]
            data[entry] = counts[value]
            counts[value] = 0
        indptr[row + 1] = entry_count
    return data[:entry_count], indices[:entry_count], indptr
