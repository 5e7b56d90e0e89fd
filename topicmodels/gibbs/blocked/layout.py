"""The order in which the blocked sampler visits tokens. It depends on the problem alone, so all chains share it.

Texts and words are each partitioned into blocks. A *cell* holds the tokens of one text block and one word block, sorted
by word. A *run* is the tokens of one word in one cell.

A text or word with many tokens has a dense row of counts. For any other, the *bag* of its tokens' topics is smaller and
faster.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, WIDE_LANE_COUNT
from topicmodels.gibbs.problem import Priors, Problem, Texts

SEGMENT_WIDTH = WIDE_LANE_COUNT  # consecutive columns whose weights are summed into one SIMD vector
TEXT_BAG_FRACTION = 0.25  # a text has a bag if its tokens are at most this fraction of the document columns
WORD_BAG_FRACTION = 0.25  # the same for a word, of all columns
MIN_BAG_WIDTH = 5 * SEGMENT_WIDTH  # with fewer document columns, a dense row is faster for every text
MAX_SHORT_LENGTH = 255  # up to here a text's counts are bytes, since reading them limits the speed
LOOKAHEAD = 4  # tokens between prefetching a text's record and using it

TEXT_RECORD = np.dtype(
    [
        ("row_offset", np.int64),  # of its row of counts; a text with a bag has the first, which is all zeros
        ("bag_offset", np.uint32),
        ("bag_size", np.int32),  # a multiple of LANE_COUNT, or 0 for a text with a dense row
        ("first_token", np.uint32),
        ("length", np.int32),
        ("author", np.int32),
        ("doc_token_count", np.int32),  # its tokens in document topics; the only field that sampling changes
    ]
)
RUN_RECORD = np.dtype(
    [
        ("length", np.uint32),
        ("first_position", np.uint32),  # the position of its first token in the assignments, which are sorted by word
        ("bag_offset", np.uint32),  # the same for the word's first token
        ("bag_size", np.uint32),  # the word's number of tokens, or 0 for a word with a dense row
        ("row", np.uint32),  # in the word table; a word with a bag is counted into its block's row
        ("doc_beta", np.float32),
        ("author_beta", np.float32),
    ]
)


class Layout(NamedTuple):
    """The tokens in cell order. Cell `text block × block count + word block` follows the cells with lower indices."""

    token_texts: np.ndarray  # uint32 per token: the index of its text's record
    token_indices: np.ndarray  # uint32 per token: its index in `Texts.words`
    runs: np.ndarray  # RUN_RECORD
    token_offsets: np.ndarray  # int64, cells + 1
    run_offsets: np.ndarray  # int64, cells + 1
    texts: np.ndarray  # TEXT_RECORD, sorted by block, author and length
    word_starts: np.ndarray  # int64 per word: the position of its first token in the assignments
    word_ends: np.ndarray
    beta_totals: np.ndarray  # float64, blocks × 2: the sums of `Priors.beta` over each word block
    block_count: int
    doc_width: int  # the columns of document topics, padded to whole segments
    width: int  # the same for all topics
    short_row_count: int
    long_row_count: int
    word_row_count: int


def pad_to_segments(count: int) -> int:
    """Round `count` up to a multiple of `SEGMENT_WIDTH`."""
    return -(-count // SEGMENT_WIDTH) * SEGMENT_WIDTH


def get_topic_columns(priors: Priors) -> np.ndarray:
    """Return each topic's column in the blocked sampler's tables."""
    first_author_column = pad_to_segments(priors.doc_topics)
    return np.concatenate([np.arange(priors.doc_topics), first_author_column + np.arange(priors.author_topics)])


def get_text_groups(problem: Problem) -> np.ndarray:
    """Return each text's group. Texts of different groups share no counts other than those of words."""
    texts = problem.texts
    return texts.authors if problem.priors.author_topics else np.arange(len(texts.salts))


def get_count_type(texts: Texts) -> np.dtype:
    """Return the narrowest safe type for the counts of the texts above `MAX_SHORT_LENGTH`."""
    return np.dtype(np.uint16 if texts.lengths.max(initial=0) <= np.iinfo(np.uint16).max else np.int32)


def has_text_bag(lengths: np.ndarray, doc_width: int) -> np.ndarray:
    """Return whether each text with these `lengths` has a bag instead of a dense row."""
    return (lengths <= TEXT_BAG_FRACTION * doc_width) & (doc_width >= MIN_BAG_WIDTH)


def has_word_bag(frequencies: np.ndarray, width: int) -> np.ndarray:
    """Return whether each word with these `frequencies` has a bag instead of a dense row."""
    return frequencies <= WORD_BAG_FRACTION * width


def estimate_table_sizes(problem: Problem) -> tuple[int, int]:
    """Return the approximate bytes of the layout, and of one chain's tables."""
    texts, frequencies = problem.texts, problem.word_frequencies
    doc_width, author_width = map(pad_to_segments, (problem.priors.doc_topics, problem.priors.author_topics))
    width = doc_width + author_width
    run_count = frequencies.clip(max=problem.block_count).sum()
    layout_bytes = 8 * len(texts.words) + 2 * RUN_RECORD.itemsize * run_count  # runs are copied once
    row_size = np.where(texts.lengths <= MAX_SHORT_LENGTH, 1, get_count_type(texts).itemsize) * doc_width
    text_bytes = np.where(has_text_bag(texts.lengths, doc_width), 2 * (texts.lengths + LANE_COUNT), row_size)
    row_bytes = 4 * (width * np.sum(~has_word_bag(frequencies, width)) + author_width * problem.author_count)
    return int(layout_bytes), int(2 * len(texts.words) + np.sum(text_bytes + TEXT_RECORD.itemsize) + row_bytes)


def build_layout(problem: Problem) -> Layout:
    """Sort the tokens of `problem`, whose texts have one author each if it has author topics, into cells."""
    texts, priors, block_count = problem.texts, problem.priors, problem.block_count
    doc_width = pad_to_segments(priors.doc_topics)
    width = doc_width + pad_to_segments(priors.author_topics)

    groups = get_text_groups(problem)
    text_blocks = partition_evenly(np.bincount(groups, texts.lengths), block_count)[groups]
    authors = groups if priors.author_topics else np.zeros_like(groups)
    # Equal lengths are adjacent, which makes the loop over a bag predictable.
    text_order = np.lexsort((texts.lengths, authors, text_blocks))
    text_records, short_row_count, long_row_count = _build_text_records(texts, text_order, doc_width)
    text_records["author"] = authors[text_order]
    text_bounds = np.searchsorted(text_blocks[text_order], np.arange(block_count + 1))

    frequencies = problem.word_frequencies
    word_blocks = partition_evenly(frequencies, block_count)
    word_order = np.lexsort((frequencies, word_blocks))
    word_ranks = np.argsort(word_order).astype(np.int32)
    word_bounds = np.searchsorted(word_blocks[word_order], np.arange(block_count + 1))
    word_ends = frequencies[word_order].cumsum()[word_ranks]
    word_starts = word_ends - frequencies
    has_bag = has_word_bag(frequencies, width)
    word_runs = np.zeros(len(frequencies), RUN_RECORD)  # each word's next run
    word_runs["first_position"] = word_runs["bag_offset"] = word_starts
    word_runs["bag_size"] = np.where(has_bag, frequencies, 0)
    word_runs["row"] = np.where(has_bag, word_blocks, block_count - 1 + (~has_bag).cumsum())
    word_runs["doc_beta"], word_runs["author_beta"] = priors.beta.T
    word_runs = word_runs[word_order]

    token_texts = np.zeros(len(texts.words) + LOOKAHEAD, np.uint32)
    token_indices = np.zeros(len(texts.words), np.uint32)
    runs, token_offsets, run_offsets = [], [0], [0]
    for block in range(block_count):
        block_texts = text_records[text_bounds[block] : text_bounds[block + 1]]
        by_word = _sort_by_word(texts.words, word_ranks, block_texts)
        tokens = slice(token_offsets[-1], token_offsets[-1] + by_word.nnz)
        token_texts[tokens] = text_bounds[block] + by_word.indices
        token_indices[tokens] = by_word.data
        word_runs["length"] = np.diff(by_word.indptr)
        present_words = np.flatnonzero(word_runs["length"])
        runs.append(word_runs[present_words])
        word_runs["first_position"] += word_runs["length"]
        token_offsets += (token_offsets[-1] + by_word.indptr[word_bounds[1:]].astype(np.int64)).tolist()
        run_offsets += (run_offsets[-1] + np.searchsorted(present_words, word_bounds[1:])).tolist()

    beta_totals = np.column_stack([np.bincount(word_blocks, beta, block_count) for beta in priors.beta.T])
    return Layout(
        token_texts=token_texts,
        token_indices=token_indices,
        runs=np.concatenate([*runs, np.zeros(1, RUN_RECORD)]),  # the kernel prefetches from the next run
        token_offsets=np.array(token_offsets),
        run_offsets=np.array(run_offsets),
        texts=text_records,
        word_starts=word_starts,
        word_ends=word_ends,
        beta_totals=beta_totals.astype(np.float32).astype(float),  # so that adding counts is exact
        block_count=block_count,
        doc_width=doc_width,
        width=width,
        short_row_count=short_row_count,
        long_row_count=long_row_count,
        word_row_count=block_count + int((~has_bag).sum()),
    )


def _build_text_records(texts: Texts, order: np.ndarray, doc_width: int) -> tuple[np.ndarray, int, int]:
    """Return the records of the texts in `order`, without their authors, and the numbers of short and long rows."""
    lengths = texts.lengths[order]
    has_bag = has_text_bag(lengths, doc_width)
    records = np.zeros(len(order), TEXT_RECORD)
    has_short_row = ~has_bag & (lengths <= MAX_SHORT_LENGTH)
    has_long_row = ~has_bag & ~has_short_row
    rows = np.select([has_short_row, has_long_row], [has_short_row.cumsum(), has_long_row.cumsum()])
    records["row_offset"] = doc_width * rows
    bag_sizes = np.where(has_bag, -(-lengths // LANE_COUNT) * LANE_COUNT, 0)
    records["bag_size"] = bag_sizes
    records["bag_offset"] = bag_sizes.cumsum() - bag_sizes
    records["first_token"] = texts.offsets[order]
    records["length"] = lengths
    return records, 1 + int(has_short_row.sum()), 1 + int(has_long_row.sum())


def _sort_by_word(words: np.ndarray, word_ranks: np.ndarray, text_records: np.ndarray) -> csr_array:
    """Return a words × texts matrix with one entry per token of `text_records`, whose value is the token's index."""
    lengths = text_records["length"]
    offsets = np.append(0, lengths.cumsum())
    tokens = np.arange(offsets[-1]) + np.repeat(text_records["first_token"] - offsets[:-1], lengths)
    by_text = csr_array((tokens, word_ranks[words[tokens]], offsets), shape=(len(lengths), len(word_ranks)))
    return by_text.tocsc().T  # a stable counting sort, which keeps duplicates


def partition_evenly(sizes: np.ndarray, block_count: int) -> np.ndarray:
    """Return each item's block. From the largest item on, each joins the block with the least total size."""
    return _assign_greedily(sizes.astype(np.int64), np.argsort(-sizes, kind="stable"), block_count)


@njit(nogil=True)
def _assign_greedily(sizes: np.ndarray, order: np.ndarray, block_count: int) -> np.ndarray:
    """Implement `partition_evenly` for the items in `order`."""
    blocks = np.empty_like(sizes)
    totals = np.zeros(block_count, np.int64)
    for item in order:
        blocks[item] = totals.argmin()
        totals[blocks[item]] += sizes[item]
    return blocks
