"""Resample the tokens of cells that share neither texts nor words.

A topic's φ is the product of its *masses*, a distribution over word blocks, and a distribution within each block. The
masses are sampled, and everything else is collapsed. Given the masses, a token of word w in block b has

    p(topic) ∝ scale[owner] · (α + n[owner, topic]) · mass[b, topic] · (β + n[w, topic]) / (Σβ[b] + n[b, topic])

which involves no count outside its cell's text block and word block. The last three factors are the word's *weights*.
Their products with an owner's row are summed per segment and SIMD lane, and a change of counts alters one such sum. So
the sums are reused while the word and the row stay the same: over an author's tokens of one word, and over all texts
with bags, whose row is α alone, and which add the weights of their bag's topics.

A draw selects a lane, a segment, and a column. Several cells are interleaved stage by stage, to hide the latency.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import (
    CACHE_LINE,
    LANE_COUNT,
    broadcast,
    gather,
    get_pointer,
    load,
    load_counts,
    prefetch,
    sample_lane,
    select,
    store,
)
from topicmodels.gibbs.blocked.layout import LOOKAHEAD, MAX_SHORT_LENGTH, MIN_BAG_WIDTH, SEGMENT_WIDTH, Layout
from topicmodels.gibbs.cpu import KERNEL_OPTIONS, inline
from topicmodels.gibbs.problem import GOLDEN_GAMMA, mix_bits, seed_stream

SUM_SHIFT = 2  # a segment has 4 vectors, so its sums are at its first column >> 2
STREAM_LOOKAHEAD = 24  # tokens; the hardware does not prefetch for this many interleaved sequential reads
UNIFORM_BITS = 21  # a draw takes three uniform numbers from 64 random bits


@cache
def get_block_dtype(doc_width: int, width: int) -> np.dtype:
    """Return the record of a word block's counts and working state. One pointer then reaches all of its arrays."""
    arrays = [
        ("weights", np.float32, width + LANE_COUNT),  # of the current word, and zeros for the bags' empty entries
        ("rows", np.float32, width),  # α + count, of the current text and its author
        ("sums", np.float32, width >> SUM_SHIFT),  # per segment and lane
        ("cumulative", np.float32, (width >> SUM_SHIFT) + doc_width),  # of `sums` and then of the bag, per lane
        ("totals", np.float64, width),  # Σβ + count
        ("masses", np.float32, width),
        ("factors", np.float32, width),  # masses / totals
    ]
    integers = [
        "token",  # in cell order
        "token_end",
        "next_run",
        "run_end",  # the token at which `next_run` starts
        "position",  # of the token in `Tables.columns`
        "text",
        "bag_entry",  # of the token in `Tables.bags`
        "word_offset",  # of the word's row
        "row_key",  # the text whose row `rows` and `sums` hold, or -1 for any text with a bag
        "author",  # whose row they hold
        "selection",  # a lane, and then a column
    ]
    fields = [
        *((name, dtype, (size,)) for name, dtype, size in arrays),
        *((name, np.int64) for name in integers),
        *[("rng_state", np.uint64), ("bits", np.uint64), ("beta", np.float32, (2,))],
    ]
    return np.dtype([*fields, ("padding", np.uint8, (CACHE_LINE + -np.dtype(fields).itemsize % CACHE_LINE,))], True)


class Tables(NamedTuple):
    """The state of one chain."""

    columns: np.ndarray  # uint16 per token, sorted by word: the assignments, and also the words' bags
    texts: np.ndarray  # a copy of `Layout.texts`
    bags: np.ndarray  # uint16: the texts' document columns. `Layout.width`, whose weight is 0, marks any other entry
    short_rows: np.ndarray  # uint8, flat: the counts of the texts of at most `MAX_SHORT_LENGTH` tokens
    long_rows: np.ndarray  # the same for the other texts, in the type from `get_count_type`
    author_rows: np.ndarray  # int32, authors × author columns
    author_totals: np.ndarray  # float64, authors × a cache line: Σα + count, in the first column
    words: np.ndarray  # float32, rows × width: counts
    blocks: np.ndarray  # `get_block_dtype` per word block
    alpha: np.ndarray  # float32 per column
    doc_alpha_total: float
    doc_delta: float
    author_delta: float
    key: np.uint64


class Shape(NamedTuple):
    """The sizes that are known at compile time."""

    doc_end: int  # the document columns from here to `doc_width` are padding
    doc_width: int
    width: int
    has_bags: bool
    count_size: int  # the bytes of an element of `Tables.long_rows`


@njit(nogil=True, **KERNEL_OPTIONS)
def resample_cells(
    layout: Layout,
    tables: Tables,
    word_blocks: tuple[int, int],
    round_index: int,
    sweep_index: int,
    doc_vectors: tuple[int, ...],
) -> None:
    """Resample one round's cells of the word blocks `range(*word_blocks)`. Word block b has text block b ^ round.

    `doc_vectors` has an element per SIMD vector of document topics. Its length is part of the type, so each size gets
    unrolled, cached code.
    """
    doc_end = LANE_COUNT * len(doc_vectors)
    doc_width = (doc_end + SEGMENT_WIDTH - 1) & -SEGMENT_WIDTH
    count_size = np.iinfo(tables.long_rows.dtype).bits // 8
    shape = Shape(doc_end, doc_width, len(tables.blocks[0].masses), doc_width >= MIN_BAG_WIDTH, count_size)
    first, end = uint64(word_blocks[0]), uint64(word_blocks[1])
    blocks = tables.blocks
    step_count = 0
    for index in range(word_blocks[0], word_blocks[1]):
        block = blocks[index]
        cell = (index ^ round_index) * layout.block_count + index
        block.token = block.run_end = layout.token_offsets[cell]
        block.token_end = layout.token_offsets[cell + 1]
        block.next_run = layout.run_offsets[cell]
        block.rng_state = seed_stream(tables.key, uint64(cell), sweep_index)
        for column in range(shape.width):
            block.factors[column] = block.masses[column] / float32(block.totals[column])
        step_count = max(step_count, block.token_end - block.token)
    for _ in range(step_count):
        for index in range(first, end):
            if blocks[index].token < blocks[index].token_end:
                _remove_token(layout, tables, shape, blocks[index])
        for index in range(first, end):
            if blocks[index].token < blocks[index].token_end:
                _sample_lane(tables, shape, blocks[index])
        for index in range(first, end):
            if blocks[index].token < blocks[index].token_end:
                _sample_column(tables, shape, blocks[index])
        for index in range(first, end):
            if blocks[index].token < blocks[index].token_end:
                _add_token(tables, shape, blocks[index])


@inline
def _start_run(layout: Layout, tables: Tables, shape: Shape, block: Any) -> None:
    """Compute the weights of the next word, and invalidate the cached sums."""
    run, next_run = layout.runs[uint64(block.next_run)], layout.runs[uint64(block.next_run + 1)]
    block.next_run += 1
    block.run_end += run.length
    block.position = run.first_position
    block.word_offset = int64(run.row) * shape.width
    block.beta[0] = doc_beta = run.doc_beta
    block.beta[1] = author_beta = run.author_beta
    block.row_key = block.author = -2
    counts = get_pointer(tables.words, block.word_offset)
    if run.bag_size:
        for column in range(0, shape.width, LANE_COUNT):
            store(counts, column, broadcast(0))
        bag = get_pointer(tables.columns, run.bag_offset)
        for index in range(run.bag_size):
            counts[int64(bag[index])] += float32(1)
    for column in range(0, shape.width, LANE_COUNT):
        beta = doc_beta if column < shape.doc_width else author_beta
        store(block.weights, column, (load(counts, column) + beta) * load(block.factors, column))
    prefetch(tables.columns, next_run.first_position)
    if not next_run.bag_size:
        _prefetch_row(get_pointer(tables.words, int64(next_run.row) * shape.width), shape.width, 4)


@inline
def _prefetch_row(row: Any, width: int, itemsize: int) -> None:
    for column in range(0, width, CACHE_LINE // itemsize):
        prefetch(row, column)


@inline
def _load_row(counts: Any, alpha: Any, block: Any, first_column: int, end_column: int) -> None:
    """Set a range of `block.rows` to `counts` + α, and sum its products with the weights."""
    for segment_start in range(first_column, end_column, SEGMENT_WIDTH):
        total = broadcast(0)
        for offset in range(0, SEGMENT_WIDTH, LANE_COUNT):
            column = segment_start + offset
            if column < end_column:
                row = load_counts(counts, column - first_column) + load(alpha, column)
                store(block.rows, column, row)
                total += row * load(block.weights, column)
        store(block.sums, segment_start >> SUM_SHIFT, total)


@inline
def _remove_token(layout: Layout, tables: Tables, shape: Shape, block: Any) -> None:
    """Load the next token's word and rows, where they differ from the last token's, and decrement its counts."""
    if block.token == block.run_end:
        _start_run(layout, tables, shape, block)
    token_texts = get_pointer(layout.token_texts, block.token)
    text, next_text = tables.texts[token_texts[0]], tables.texts[token_texts[1]]
    block.text = token_texts[0]
    prefetch(tables.texts, token_texts[LOOKAHEAD])
    prefetch(token_texts, STREAM_LOOKAHEAD)
    prefetch(tables.columns, block.position + STREAM_LOOKAHEAD)
    if shape.has_bags:
        prefetch(layout.token_indices, block.token + STREAM_LOOKAHEAD)
        token_index = int64(layout.token_indices[uint64(block.token)])
        block.bag_entry = int64(text.bag_offset) + token_index - int64(text.first_token)
    if shape.has_bags and next_text.bag_size:
        for offset in range(0, 3 * CACHE_LINE // 2, CACHE_LINE // 2):
            prefetch(tables.bags, next_text.bag_offset + offset)
    elif next_text.length <= MAX_SHORT_LENGTH:
        _prefetch_row(get_pointer(tables.short_rows, next_text.row_offset), shape.doc_end, 1)
    else:
        _prefetch_row(get_pointer(tables.long_rows, next_text.row_offset), shape.doc_end, shape.count_size)
    row_key = -1 if text.bag_size else int64(block.text)
    # A few segments cost less than a mispredicted branch.
    if not shape.has_bags or row_key != block.row_key:
        block.row_key = row_key
        if text.length <= MAX_SHORT_LENGTH:
            _load_row(get_pointer(tables.short_rows, text.row_offset), tables.alpha, block, 0, shape.doc_end)
        else:
            _load_row(get_pointer(tables.long_rows, text.row_offset), tables.alpha, block, 0, shape.doc_end)
    if shape.width > shape.doc_width and text.author != block.author:
        block.author = text.author
        _load_row(_get_author_row(tables, shape, block), tables.alpha, block, shape.doc_width, shape.width)
    _update_counts(tables, shape, block, int64(tables.columns[uint64(block.position)]), -1)


@inline
def _add_token(tables: Tables, shape: Shape, block: Any) -> None:
    column = block.selection
    tables.columns[uint64(block.position)] = column
    _update_counts(tables, shape, block, column, 1)
    block.token += 1
    block.position += 1


@inline
def _get_author_row(tables: Tables, shape: Shape, block: Any) -> Any:
    return get_pointer(tables.author_rows, block.author * (shape.width - shape.doc_width))


@inline
def _update_counts(tables: Tables, shape: Shape, block: Any, column: int, increment: int) -> None:
    """Add `increment`, which is 1 or -1, to the current token's counts in `column`, and update its segment's sum.

    The kind of `column` is unpredictable, so both owners are updated, one of them by zero in its first column.
    """
    text = tables.texts[uint64(block.text)]
    has_authors = shape.width > shape.doc_width
    index = uint64(column)
    is_doc = (not has_authors) | (index < uint64(shape.doc_width))
    doc_increment = increment * is_doc
    owner_count = 0
    if shape.has_bags and text.bag_size:
        tables.bags[uint64(block.bag_entry)] = select(doc_increment > 0, column, shape.width)
    elif shape.doc_width:
        offset = uint64(text.row_offset + (column & -int64(is_doc)))
        if text.length <= MAX_SHORT_LENGTH:
            tables.short_rows[offset] = owner_count = int64(tables.short_rows[offset]) + doc_increment
        else:
            tables.long_rows[offset] = owner_count = int64(tables.long_rows[offset]) + doc_increment
    if has_authors:
        author_count = get_pointer(_get_author_row(tables, shape, block), max(column - shape.doc_width, 0))
        author_count[0] += increment - doc_increment
        owner_count = select(is_doc, owner_count, author_count[0])
    block.rows[index] = float32(np.int32(owner_count)) + tables.alpha[index]
    if has_authors and shape.doc_width:
        text.doc_token_count += doc_increment
        get_pointer(tables.author_totals, block.author * (CACHE_LINE // 8))[0] += increment - doc_increment

    counts = get_pointer(tables.words, block.word_offset)
    counts[column] = count = counts[column] + float32(increment)
    block.totals[index] = total = block.totals[index] + increment
    block.factors[index] = factor = block.masses[index] / float32(total)
    block.weights[index] = (count + block.beta[uint64(not is_doc)]) * factor

    lane = column & (LANE_COUNT - 1)
    segment_start = column & -SEGMENT_WIDTH
    block.sums[uint64((segment_start >> SUM_SHIFT) + lane)] = _accumulate_segment(block, segment_start + lane)[-1]


@inline
def _accumulate_segment(block: Any, first_column: int) -> tuple[float, float, float, float]:
    """Return the cumulative products of one lane of a segment."""
    counts, weights = get_pointer(block.rows, first_column), get_pointer(block.weights, first_column)
    first = counts[0] * weights[0]
    second = first + counts[LANE_COUNT] * weights[LANE_COUNT]
    third = second + counts[2 * LANE_COUNT] * weights[2 * LANE_COUNT]
    return first, second, third, third + counts[3 * LANE_COUNT] * weights[3 * LANE_COUNT]


@inline
def _get_uniform(bits: int, index: int) -> float:
    """Return the float32 strictly between 0 and 1 that the field `index` of `bits` encodes."""
    field = np.int32((bits >> uint64(index * UNIFORM_BITS)) & uint64((1 << UNIFORM_BITS) - 1))
    return float32(field) * float32(2.0**-UNIFORM_BITS) + float32(2.0 ** -(UNIFORM_BITS + 1))


@inline
def _sample_lane(tables: Tables, shape: Shape, block: Any) -> None:
    """Accumulate the document segments, the author segments and the bag, and draw a lane in proportion to its sum."""
    text = tables.texts[uint64(block.text)]
    doc_end, author_end = shape.doc_width >> SUM_SHIFT, shape.width >> SUM_SHIFT
    scale = float32(1)
    if 0 < doc_end < author_end:
        doc_count = text.doc_token_count
        author_total = get_pointer(tables.author_totals, text.author * (CACHE_LINE // 8))[0]
        numerator = (tables.author_delta + (text.length - 1 - doc_count)) * (tables.doc_alpha_total + doc_count)
        scale = float32(numerator / ((tables.doc_delta + doc_count) * author_total))
    total = broadcast(0)
    for offset in range(0, doc_end, LANE_COUNT):
        total += load(block.sums, offset)
        store(block.cumulative, offset, total)
    for offset in range(doc_end, author_end, LANE_COUNT):
        total += load(block.sums, offset) * scale
        store(block.cumulative, offset, total)
    if shape.has_bags:
        bag = get_pointer(tables.bags, text.bag_offset)
        for offset in range(0, text.bag_size, LANE_COUNT):
            total += gather(block.weights, get_pointer(bag, offset))
            store(block.cumulative, author_end + offset, total)
    block.rng_state += GOLDEN_GAMMA
    block.bits = mix_bits(block.rng_state)
    block.selection = sample_lane(total, _get_uniform(block.bits, 0))


@inline
def _sample_column(tables: Tables, shape: Shape, block: Any) -> None:
    """Draw a segment or an entry of the bag within the selected lane, and then a column."""
    text = tables.texts[uint64(block.text)]
    lane = block.selection
    cumulative = get_pointer(block.cumulative, lane)
    bag_start = shape.width >> SUM_SHIFT
    span = bag_start + (text.bag_size if shape.has_bags else 0)
    target = _get_uniform(block.bits, 1) * cumulative[span - LANE_COUNT]
    offset = 0
    while span > LANE_COUNT:  # a binary search whose branches do not depend on the target
        half = (span >> 1) & -LANE_COUNT
        offset = select(cumulative[offset + half - LANE_COUNT] < target, offset + half, offset)
        span -= half

    first_column = (min(offset, bag_start - LANE_COUNT) << SUM_SHIFT) + lane
    first, second, third, total = _accumulate_segment(block, first_column)
    target = _get_uniform(block.bits, 2) * total
    column = first_column + LANE_COUNT * (int64(first < target) + int64(second < target) + int64(third < target))
    if shape.has_bags and text.bag_size:
        bag_column = int64(tables.bags[uint64(text.bag_offset + max(offset - bag_start, 0) + lane)])
        column = select(offset >= bag_start, bag_column, column)
    if block.weights[uint64(column)] == 0:  # rarely, rounding selects a lane that has only padding
        column = int64(tables.columns[uint64(block.position)])
    block.selection = column
