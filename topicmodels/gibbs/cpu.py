"""One exact sweep of collapsed Gibbs sampling, for several chains at once.

    p(slot) ∝ scale[owner] · (α + n[owner, topic]) / (Σβ + n[topic]) · (β + n[word, topic])

A slot's *owner* is the text or one of its authors. The middle factor is cached per slot and the last per word, so the
weights are one elementwise product. A draw selects a SIMD lane from the lane sums, and then a slot within that lane.
Each stage depends on the previous one, so the chains are interleaved stage by stage to hide that latency.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, broadcast, get_pointer, load, prefetch, sample_lane, store
from topicmodels.gibbs.problem import GOLDEN_GAMMA, Texts, mix_bits, seed_stream

PREFETCH_DISTANCE = 2  # tokens between fetching a word's row and using it
KERNEL_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nnan"}, "_nrt": False}
inline = njit(forceinline=True, **KERNEL_OPTIONS)


class Tables(NamedTuple):
    """The counts and priors of the chains that share a thread. `beta`, `delta` and `keys` are as in `Problem`."""

    words: np.ndarray  # float32, words × chains × width: β + count
    totals: np.ndarray  # float64, chains × width: Σβ + count
    authors: np.ndarray  # int32, authors × chains × author_width
    alpha: np.ndarray  # float64, chains × width
    beta: np.ndarray
    delta: np.ndarray
    keys: np.ndarray


class Scratch(NamedTuple):
    """The working arrays for the current text. Each is flat, with the chain as the outermost index."""

    owner_counts: np.ndarray  # float64 per slot: α + count
    factors: np.ndarray  # float32 per slot: owner_counts / totals
    owner_totals: np.ndarray  # float64 per owner: the sum of its `owner_counts`
    scales: np.ndarray  # float32 per owner
    # float64 pair: δ⁽ᴰ⁾ + document words is [0] + owner_totals[0], and δ⁽ᴬ⁾ + author words is [1] − owner_totals[0]
    switch_terms: np.ndarray
    cumulative: np.ndarray  # float32 per slot: the cumulative weight within its owner and lane
    lane_sums: np.ndarray  # float32 per lane
    uniforms: np.ndarray  # float32: the uniform number that selects a slot within the lane
    selections: np.ndarray  # int64
    rng_states: np.ndarray  # uint64


class KernelShape(NamedTuple):
    """The sizes that the kernel's parts share."""

    chain_count: int
    doc_width: int
    author_width: int
    author_count: int  # of the current text
    learn: bool


@njit(nogil=True, **KERNEL_OPTIONS)
def run_sweep(
    texts: Texts,
    slots: np.ndarray,
    tables: Tables,
    scratch: Scratch,
    sweep_index: int,
    learn: bool,
    doc_vectors: tuple[int, ...],
    author_vectors: tuple[int, ...],
    coauthored: tuple[int, ...],
    unrolled_chains: tuple[int, ...],
) -> None:
    """Resample the slot of every token once.

    Of the four tuples only the length matters. It is part of the type, so each size gets unrolled, cached code.

    Args:
        texts: The texts.
        slots: The assignments, of shape (chains, tokens), updated in place.
        tables: The counts.
        scratch: The working arrays.
        sweep_index: Keys the random numbers.
        learn: Whether `tables` count these texts and are updated. It is false for new texts.
        doc_vectors: One element per SIMD vector of document slots.
        author_vectors: One element per SIMD vector of one author's slots.
        coauthored: One element if any text has several authors, and otherwise none.
        unrolled_chains: One element per chain, or none to loop over the chains at run time.
    """
    doc_width = LANE_COUNT * len(doc_vectors)
    author_width = LANE_COUNT * len(author_vectors)
    words = get_pointer(texts.words, 0)
    width = doc_width + author_width
    chain_count = len(unrolled_chains) or len(tables.keys)
    token_count = len(texts.words)
    for text in range(len(texts.salts)):
        first = texts.author_offsets[text]
        listed_count = texts.author_offsets[text + 1] - first if len(coauthored) else 1
        author_count = listed_count if author_width else 0
        shape = KernelShape(chain_count, doc_width, author_width, author_count, learn)
        text_authors = get_pointer(texts.authors, first)
        start, end = texts.offsets[text], texts.offsets[text + 1]
        for chain in range(chain_count):
            _load_text(
                tables,
                scratch,
                shape,
                chain,
                text_authors,
                get_pointer(slots, chain * token_count + start),
                end - start,
            )
            scratch.rng_states[chain] = seed_stream(tables.keys[chain], texts.salts[text], sweep_index)
        for token in range(start, end):
            word = int64(words[token])
            slot = get_pointer(slots, token)
            rows = get_pointer(tables.words, word * chain_count * width)
            beta = get_pointer(tables.beta, 2 * word)
            upcoming_row = get_pointer(
                tables.words, words[min(token + PREFETCH_DISTANCE, token_count - 1)] * chain_count * width
            )
            for chain in range(chain_count):
                if chain_count > 1 or token == start:
                    _update_counts(tables, scratch, shape, chain, rows, beta, int64(slot[chain * token_count]), -1)
                _update_scales(scratch, shape, chain)
            for chain in range(chain_count):
                _sample_lane(
                    scratch, shape, chain, get_pointer(rows, chain * width), get_pointer(upcoming_row, chain * width)
                )
            # A single chain hides the latency by decrementing the next token's counts, as the weights are summed.
            if chain_count == 1 and token + 1 < end:
                next_word = int64(words[token + 1])
                row = get_pointer(tables.words, next_word * width)
                prior = get_pointer(tables.beta, 2 * next_word)
                _update_counts(tables, scratch, shape, 0, row, prior, int64(slot[1]), -1)
            for chain in range(chain_count):
                _sample_slot(scratch, shape, chain)
            for chain in range(chain_count):
                selection = get_pointer(scratch.selections, 0)[chain]
                # About once in ten million draws, rounding selects padding. The token then keeps its slot.
                if get_pointer(scratch.owner_counts, chain * _count_slots(shape))[selection] == 0:
                    selection = int64(slot[chain * token_count])
                slot[chain * token_count] = selection
                _update_counts(tables, scratch, shape, chain, rows, beta, selection, 1)
        for chain in range(chain_count if learn else 0):
            _store_author_counts(tables, scratch, shape, chain, text_authors)


@inline
def _count_slots(shape: KernelShape) -> int:
    return shape.doc_width + shape.author_count * shape.author_width


@inline
def _get_owner(shape: KernelShape, slot: int) -> int:
    """Return 0 for a document slot, and otherwise the author's position in the text, counted from 1."""
    owner = 0
    for author in range(shape.author_count):
        owner += slot >= shape.doc_width + author * shape.author_width
    return owner


@inline
def _load_text(
    tables: Tables, scratch: Scratch, shape: KernelShape, chain: int, text_authors: Any, slots: Any, length: int
) -> None:
    """Initialise one chain's scratch arrays for a text."""
    chain_count, doc_width, author_width, author_count, learn = shape
    owner_counts = get_pointer(scratch.owner_counts, chain * _count_slots(shape))
    factors = get_pointer(scratch.factors, chain * _count_slots(shape))
    alpha = get_pointer(tables.alpha, chain * (doc_width + author_width))
    totals = get_pointer(tables.totals, chain * (doc_width + author_width))
    owner_totals = get_pointer(scratch.owner_totals, chain * (author_count + 1))
    switch_terms = get_pointer(scratch.switch_terms, 2 * chain)
    for slot in range(doc_width):
        owner_counts[slot] = alpha[slot]
    owner_totals[0] = _sum(owner_counts, doc_width)
    switch_terms[0], switch_terms[1] = tables.delta[0] - owner_totals[0], tables.delta[1] + length - 1 + owner_totals[0]
    for author in range(author_count):
        counts = get_pointer(tables.authors, (text_authors[author] * chain_count + chain) * author_width)
        for topic in range(author_width):
            owner_counts[doc_width + author * author_width + topic] = alpha[doc_width + topic] + counts[topic]
        owner_totals[author + 1] = _sum(get_pointer(owner_counts, doc_width + author * author_width), author_width)
    uncounted = doc_width if learn else _count_slots(shape)
    for token in range(length if uncounted else 0):
        slot = int64(slots[token])
        owner_counts[slot] += slot < uncounted
        owner_totals[_get_owner(shape, slot)] += slot < uncounted
    for slot in range(doc_width):
        factors[slot] = float32(owner_counts[slot]) / float32(totals[slot])
    for author in range(author_count):
        for column in range(doc_width, doc_width + author_width):
            factors[column + author * author_width] = float32(owner_counts[column + author * author_width]) / float32(
                totals[column]
            )


@njit(**{**KERNEL_OPTIONS, "fastmath": {"reassoc", "nsz"}})
def _sum(values: Any, count: int) -> float:
    total = 0.0
    for position in range(count):
        total += values[position]
    return total


@inline
def _store_author_counts(tables: Tables, scratch: Scratch, shape: KernelShape, chain: int, text_authors: Any) -> None:
    chain_count, doc_width, author_width, author_count, _ = shape
    alpha = get_pointer(tables.alpha, chain * (doc_width + author_width) + doc_width)
    for author in range(author_count):
        counts = get_pointer(tables.authors, (text_authors[author] * chain_count + chain) * author_width)
        owner_counts = get_pointer(
            scratch.owner_counts, chain * _count_slots(shape) + doc_width + author * author_width
        )
        for topic in range(author_width):
            counts[topic] = np.int32(owner_counts[topic] - alpha[topic] + 0.5)


@inline
def add_count(value: float, prior: float, increment: int) -> float:
    """Add `increment` to `value`, which is a count plus `prior`, without accumulating rounding error."""
    return np.rint(value - prior) + float32(increment) + prior


@inline
def _update_counts(
    tables: Tables, scratch: Scratch, shape: KernelShape, chain: int, rows: Any, beta: Any, slot: int, increment: int
) -> None:
    """Add `increment`, which is 1 or -1, to the counts of a token in `slot`."""
    owner_counts = get_pointer(scratch.owner_counts, chain * _count_slots(shape))
    factors = get_pointer(scratch.factors, chain * _count_slots(shape))
    owner = _get_owner(shape, slot)
    column = slot - max(owner - 1, 0) * shape.author_width
    cell = chain * (shape.doc_width + shape.author_width) + column
    totals = get_pointer(tables.totals, 0)
    owner_counts[slot] += increment
    get_pointer(scratch.owner_totals, chain * (shape.author_count + 1))[owner] += increment
    if shape.learn:
        prior = beta[int64(slot >= shape.doc_width)]
        rows[cell] = add_count(rows[cell], prior, increment)
        totals[cell] += increment
    for author in range(shape.author_count if shape.author_count > 1 and owner else 1):
        same_topic = column + author * shape.author_width
        factors[same_topic] = float32(owner_counts[same_topic]) / float32(totals[cell])


@inline
def _update_scales(scratch: Scratch, shape: KernelShape, chain: int) -> None:
    """Compute each author's scale, relative to the first owner's."""
    owners = shape.author_count + 1
    switch_terms = get_pointer(scratch.switch_terms, 2 * chain)
    owner_totals = get_pointer(scratch.owner_totals, chain * owners)
    scales = get_pointer(scratch.scales, chain * owners)
    for owner in range(1, owners):
        if shape.doc_width:
            scales[owner] = (
                (switch_terms[1] - owner_totals[0])
                * owner_totals[0]
                / ((switch_terms[0] + owner_totals[0]) * owner_totals[owner] * shape.author_count)
            )
        else:
            scales[owner] = owner_totals[1] / owner_totals[owner] if owner > 1 else 1


@inline
def _accumulate_products(row: Any, factors: Any, upcoming_row: Any, cumulative: Any, count: int) -> Any:
    """Store the cumulative lane-wise sums of `row` × `factors`, and return the last."""
    lane_sums = broadcast(0)
    for offset in range(0, count, LANE_COUNT):
        prefetch(upcoming_row, offset)
        lane_sums += load(row, offset) * load(factors, offset)
        store(cumulative, offset, lane_sums)
    return lane_sums


@inline
def _sample_lane(scratch: Scratch, shape: KernelShape, chain: int, row: Any, upcoming_row: Any) -> None:
    """Compute the weights of all slots, and draw a lane in proportion to its sum."""
    _, doc_width, author_width, author_count, _ = shape
    factors = get_pointer(scratch.factors, chain * _count_slots(shape))
    scales = get_pointer(scratch.scales, chain * (author_count + 1))
    cumulative = get_pointer(scratch.cumulative, chain * _count_slots(shape))
    lane_sums = _accumulate_products(row, factors, upcoming_row, cumulative, doc_width)
    for author in range(author_count):
        first = doc_width + author * author_width
        author_sums = _accumulate_products(
            get_pointer(row, doc_width),
            get_pointer(factors, first),
            get_pointer(upcoming_row, doc_width),
            get_pointer(cumulative, first),
            author_width,
        )
        lane_sums += author_sums * scales[author + 1]
    rng_states = get_pointer(scratch.rng_states, 0)
    rng_states[chain] += GOLDEN_GAMMA
    bits = mix_bits(rng_states[chain])
    store(scratch.lane_sums, chain * LANE_COUNT, lane_sums)
    get_pointer(scratch.selections, 0)[chain] = sample_lane(lane_sums, to_uniform(bits >> uint64(32)))
    get_pointer(scratch.uniforms, 0)[chain] = to_uniform(bits)


@inline
def to_uniform(bits: int) -> float:
    """Map the low 24 of `bits` to a float32 strictly between 0 and 1."""
    return float32(np.int32(bits & uint64(0xFFFFFF) | uint64(1))) * float32(2.0**-24)


@inline
def _count_below(cumulative: Any, count: int, limit: float) -> int:
    """Count the cumulative weights of one lane that are below `limit`."""
    count_below = 0
    for offset in range(0, count, LANE_COUNT):
        count_below += cumulative[offset] < limit
    return count_below


@inline
def _sample_slot(scratch: Scratch, shape: KernelShape, chain: int) -> None:
    """Draw a slot within the selected lane."""
    _, doc_width, author_width, author_count, _ = shape
    selections = get_pointer(scratch.selections, 0)
    scales = get_pointer(scratch.scales, chain * (author_count + 1))
    lane = selections[chain]
    cumulative = get_pointer(scratch.cumulative, chain * _count_slots(shape) + lane)
    remainder = get_pointer(scratch.uniforms, 0)[chain] * get_pointer(scratch.lane_sums, chain * LANE_COUNT)[lane]
    # Skipping the comparison with the last slot keeps the selection in range.
    count_below = _count_below(cumulative, doc_width - LANE_COUNT * (author_count == 0), remainder)
    for author in range(author_count):
        first = doc_width + author * author_width
        if first:
            remainder -= cumulative[first - LANE_COUNT] * scales[author] if author else cumulative[first - LANE_COUNT]
        count_below += _count_below(
            get_pointer(cumulative, first),
            author_width - LANE_COUNT * (author == author_count - 1),
            remainder / scales[author + 1],
        )
    selections[chain] = lane + LANE_COUNT * count_below
