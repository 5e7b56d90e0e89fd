"""Exact collapsed Gibbs sampling for HMM-LDA and HMM-LDA-AT, on the slots and tables of the other models.

Every topic belongs to a class. Class 0 holds the document topics, and a plain class is an author class with one topic.
Between classes `before` and `after`, a token of author a takes class c and its topic t with a weight of

    (γ + n[before, c]) · (γ + n[c, after]) / (Cγ + n[c]) · (α + n[owner, t]) / (Σα + n[owner, c]) · φ[t, word]

In a co-authored text, the token's author is drawn first, given its topic.
"""

from typing import NamedTuple, override

import numpy as np
from numba import float32, int64, uint64

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import (
    LANE_COUNT,
    allocate_aligned,
    broadcast,
    get_pointer,
    load,
    load_doubles,
    pad_to_lanes,
    prefetch,
    sample_lane,
    store,
)
from topicmodels.gibbs.chains_cpu import ChainGroup, CpuChains
from topicmodels.gibbs.cpu import KERNEL_OPTIONS, PREFETCH_DISTANCE, Tables, add_count, inline, to_uniform
from topicmodels.gibbs.problem import GOLDEN_GAMMA, Priors, Texts, mix_bits, seed_stream


class ClassLayout(NamedTuple):
    """The class of each slot, with the sizes and the transition prior γ."""

    slot_classes: np.ndarray  # over the slots of the text with the most authors
    bounds: np.ndarray  # classes + 1: the first slot of each class, in a text with one author
    doc_width: int
    author_width: int
    gamma: float


class Scratch(NamedTuple):
    """The working arrays for the current text. An axis of classes is padded to the SIMD width."""

    owner_counts: np.ndarray  # float32 per slot: α + count
    class_totals: np.ndarray  # authors × classes: the sums of `owner_counts`; the text's is [0, 0]
    inverse_totals: np.ndarray  # float32 per column: 1 / totals
    outgoing_totals: np.ndarray  # per class, and the start: Cγ + transitions from it
    weights: np.ndarray  # float32 per column
    transitions_from: np.ndarray  # the chain's transition counts, by source
    transitions_to: np.ndarray  # their transpose
    class_weights: np.ndarray  # float32 per class


class HmmChainGroup(ChainGroup):
    """Chains of an HMM model, which run one after another and also count class transitions."""

    transitions: np.ndarray

    def __init__(self, texts: Texts, priors: Priors, slots: np.ndarray, tables: Tables) -> None:
        super().__init__(texts, priors, slots, tables)
        assert priors.classes is not None
        class_count = int(priors.classes[-1]) + 1
        column_classes = priors.pad(priors.classes)
        coauthor_classes = np.tile(column_classes[priors.doc_width :], texts.max_author_count - 1)
        slot_classes = np.concatenate([column_classes, coauthor_classes])
        bounds = np.append(priors.topic_slots[np.searchsorted(priors.classes, np.arange(class_count))], priors.width)
        self.classes = ClassLayout(slot_classes, bounds, priors.doc_width, priors.author_width, float(priors.gamma))
        self.transitions = np.zeros((len(slots), class_count + 1, class_count))
        _count_transitions(texts.offsets, slots, slot_classes, self.transitions)
        class_width = pad_to_lanes(class_count + 1)
        self.hmm_scratch = Scratch(
            owner_counts=allocate_aligned(len(slot_classes)),
            class_totals=allocate_aligned((texts.max_author_count, class_width), float),
            inverse_totals=allocate_aligned(priors.width + LANE_COUNT),
            outgoing_totals=allocate_aligned(class_width, float),
            weights=allocate_aligned(priors.width + LANE_COUNT),
            transitions_from=allocate_aligned((class_width, class_width), float),
            transitions_to=allocate_aligned((class_width, class_width), float),
            class_weights=allocate_aligned(class_width),
        )

    @override
    def run(self, sweeps: range, learn: bool = True) -> None:
        for sweep_index in sweeps:
            for chain, (slots, transitions) in enumerate(zip(self.slots, self.transitions)):
                _run_sweep(
                    self.texts,
                    slots,
                    self.tables,
                    transitions,
                    self.classes,
                    self.hmm_scratch,
                    chain,
                    sweep_index,
                    learn,
                )


class HmmChains(CpuChains):
    """The chains of an HMM model, with one chain per thread at a time."""

    GROUP_CLASS = HmmChainGroup
    MAX_GROUP_SIZE = 1


@njit(nogil=True)
def _count_transitions(
    offsets: np.ndarray, slots: np.ndarray, slot_classes: np.ndarray, transitions: np.ndarray
) -> None:
    for chain in range(len(slots)):
        for text in range(len(offsets) - 1):
            previous_class = transitions.shape[2]
            for slot in slots[chain, offsets[text] : offsets[text + 1]]:
                transitions[chain, previous_class, slot_classes[slot]] += 1
                previous_class = slot_classes[slot]


@njit(nogil=True, **KERNEL_OPTIONS)
def _run_sweep(
    texts: Texts,
    slots: np.ndarray,
    tables: Tables,
    transitions: np.ndarray,
    classes: ClassLayout,
    scratch: Scratch,
    chain: int,
    sweep_index: int,
    learn: bool,
) -> None:
    """Resample the class and topic of every token of one chain once."""
    class_count = transitions.shape[1]
    slot_classes = get_pointer(classes.slot_classes, 0)
    doc_width, author_width = classes.doc_width, classes.author_width
    alpha, totals = tables.alpha[chain], tables.totals[chain]
    for column in range(doc_width + author_width):
        scratch.inverse_totals[column] = 1 / totals[column]
    for source in range(class_count + 1):
        scratch.outgoing_totals[source] = class_count * classes.gamma + transitions[source].sum()
        for target in range(class_count):
            scratch.transitions_from[source, target] = transitions[source, target]
            scratch.transitions_to[target, source] = transitions[source, target]
    for text in range(len(texts.salts)):
        start, end = texts.offsets[text], texts.offsets[text + 1]
        text_authors = texts.authors[texts.author_offsets[text] : texts.author_offsets[text + 1]]
        _load_text(tables, classes, scratch, chain, text_authors, slots[start:end], learn)
        state = seed_stream(tables.keys[chain], texts.salts[text], sweep_index)
        previous_class = class_count
        for token in range(start, end):
            word = texts.words[token]
            slot = int64(slots[token])
            next_class = slot_classes[int64(slots[token + 1])] if token + 1 < end else -1
            row = get_pointer(tables.words, (word * len(tables.keys) + chain) * (doc_width + author_width))
            upcoming_word = texts.words[min(token + PREFETCH_DISTANCE, len(slots) - 1)]
            for offset in range(0, doc_width + author_width, LANE_COUNT):
                prefetch(tables.words, (upcoming_word * len(tables.keys) + chain) * (doc_width + author_width) + offset)
            position = 0 if slot < doc_width + author_width else (slot - doc_width) // author_width
            for increment in (-1, 1):  # remove the token, then resample it and add it back
                if increment == 1:
                    state += GOLDEN_GAMMA
                    author = _sample_author(
                        classes, scratch, len(text_authors), slot - position * author_width, mix_bits(~state)
                    )
                    _compute_class_weights(classes, scratch, author, previous_class, next_class, learn)
                    column = _sample_column(classes, scratch, row, author, mix_bits(state))
                    if alpha[column] > 0:  # otherwise rounding selected padding, and the slot is kept
                        position = author if column >= doc_width else 0
                        slots[token] = slot = column + position * author_width
                column = uint64(slot - position * author_width)
                token_class = slot_classes[slot]
                scratch.owner_counts[uint64(slot)] = add_count(
                    scratch.owner_counts[uint64(slot)], float32(alpha[column]), increment
                )
                scratch.class_totals[uint64(position), uint64(token_class)] += increment
                if learn:
                    row[column] = add_count(row[column], tables.beta[word, int64(token_class > 0)], increment)
                    totals[column] += increment
                    scratch.inverse_totals[column] = 1 / totals[column]
                    for source, target in ((previous_class, token_class), (token_class, next_class)):
                        if target >= 0:
                            scratch.transitions_from[uint64(source), uint64(target)] += increment
                            scratch.transitions_to[uint64(target), uint64(source)] += increment
                            scratch.outgoing_totals[uint64(source)] += increment
            previous_class = slot_classes[slot]
        for position in range(len(text_authors) if learn else 0):
            for topic in range(author_width):
                owner_counts = scratch.owner_counts[doc_width + position * author_width + topic]
                tables.authors[text_authors[position], chain, topic] = np.rint(
                    owner_counts - float32(alpha[doc_width + topic])
                )
    for source in range(class_count + 1):
        for target in range(class_count):
            transitions[source, target] = scratch.transitions_from[source, target]


@njit(**KERNEL_OPTIONS)
def _load_text(
    tables: Tables,
    classes: ClassLayout,
    scratch: Scratch,
    chain: int,
    text_authors: np.ndarray,
    slots: np.ndarray,
    learn: bool,
) -> None:
    """Initialise the scratch counts for a text."""
    owner_counts, doc_width, author_width = scratch.owner_counts, classes.doc_width, classes.author_width
    owner_counts[:doc_width], scratch.class_totals[: len(text_authors)] = 0, 0
    for position in range(len(text_authors)):
        for topic in range(author_width):
            owner_counts[doc_width + position * author_width + topic] = tables.authors[
                text_authors[position], chain, topic
            ]
    for slot in slots:
        owner_counts[slot] += slot < doc_width or not learn
    for position in range(len(text_authors)):
        for column in range(doc_width if position else 0, doc_width + author_width):
            scratch.class_totals[position, classes.slot_classes[column]] += (
                owner_counts[column + position * author_width] + tables.alpha[chain, column]
            )
            owner_counts[column + position * author_width] += float32(tables.alpha[chain, column])


@inline
def _sample_author(classes: ClassLayout, scratch: Scratch, author_count: int, column: int, bits: int) -> int:
    """Draw the position of the token's author, given its topic `column`."""
    if author_count == 1:
        return 0
    total = 0.0
    for position in range(author_count):
        total += _compute_author_weight(classes, scratch, position, column)
    remainder = total * to_uniform(bits)
    for position in range(author_count - 1):
        remainder -= _compute_author_weight(classes, scratch, position, column)
        if remainder < 0:
            return position
    return author_count - 1


@inline
def _compute_author_weight(classes: ClassLayout, scratch: Scratch, position: int, column: int) -> float:
    if column < classes.doc_width:
        return 1.0
    return (
        scratch.owner_counts[column + position * classes.author_width]
        / scratch.class_totals[position, classes.slot_classes[column]]
    )


@inline
def _compute_class_weights(
    classes: ClassLayout, scratch: Scratch, position: int, previous_class: int, next_class: int, learn: bool
) -> None:
    """Write each class's weight to its columns. A class overwrites the previous one's SIMD overhang."""
    class_count = len(classes.bounds) - 1
    class_width = len(scratch.class_weights)
    gamma = classes.gamma
    bounds = get_pointer(classes.bounds, 0)
    class_weights = get_pointer(scratch.class_weights, 0)
    incoming = get_pointer(scratch.transitions_from, previous_class * class_width)
    outgoing = get_pointer(scratch.transitions_to, max(next_class, 0) * class_width)
    outgoing_totals = get_pointer(scratch.outgoing_totals, 0)
    class_totals = get_pointer(scratch.class_totals, position * class_width)
    class_totals[0] = scratch.class_totals[0, 0]  # class 0 belongs to the text, whoever the author is
    for offset in range(0, class_width, LANE_COUNT):
        numerators = load_doubles(incoming, offset) + float32(gamma)
        denominators = load_doubles(class_totals, offset)
        if next_class >= 0:
            numerators *= load_doubles(outgoing, offset) + float32(gamma)
            denominators *= load_doubles(outgoing_totals, offset)
        store(class_weights, offset, numerators / denominators)
    if learn and next_class >= 0 and previous_class < class_count:
        # If the previous class repeats, the transition into the token counts for the one out of it.
        numerator = (gamma + incoming[previous_class]) * (
            gamma + outgoing[previous_class] + (previous_class == next_class)
        )
        denominator = class_totals[previous_class] * (outgoing_totals[previous_class] + 1)
        class_weights[previous_class] = numerator / denominator
    for class_index in range(class_count):
        weight = broadcast(class_weights[class_index])
        offset = bounds[class_index]
        while offset < bounds[class_index + 1]:
            store(scratch.weights, offset, weight)
            offset += LANE_COUNT


@inline
def _sample_column(classes: ClassLayout, scratch: Scratch, row: np.ndarray, position: int, bits: int) -> int:
    """Draw a topic column: first a SIMD lane, and then a column within it."""
    sums = broadcast(0)
    width = classes.doc_width + classes.author_width
    weights = get_pointer(scratch.weights, 0)
    for offset in range(0, width, LANE_COUNT):
        owner_counts = load(
            scratch.owner_counts, offset + (position * classes.author_width if offset >= classes.doc_width else 0)
        )
        products = load(weights, offset) * owner_counts * (load(row, offset) * load(scratch.inverse_totals, offset))
        sums += products
        store(weights, offset, products)
    store(weights, width, sums)
    lane = sample_lane(sums, to_uniform(bits >> uint64(32)))
    remainder = to_uniform(bits) * weights[width + lane]
    column = lane
    for offset in range(lane, width - LANE_COUNT, LANE_COUNT):
        remainder -= weights[offset]
        column += LANE_COUNT * (remainder > 0)
    return column
