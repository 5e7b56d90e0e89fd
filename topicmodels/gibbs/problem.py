"""The inputs and outputs of a Gibbs sampler.

A token's assignment is one integer, its *slot*. A text's slots are the document topics, followed by the author topics
once for each of its authors. Both kinds are padded to the SIMD width, and a padding slot has a prior weight of zero.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import pad_to_lanes
from authorlab.serialization.records import storable

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's increment


class Texts(NamedTuple):
    """Texts and their authors, as flat arrays.

    Attributes:
        words: The int32 word index of every token, with all texts concatenated.
        offsets: The int64 bounds of the texts in `words`, of shape (texts + 1,).
        authors: The int32 author indices of all texts, concatenated.
        author_offsets: The int64 bounds of the texts in `authors`.
        salts: A uint64 per text, which keys its random numbers.
    """

    words: np.ndarray
    offsets: np.ndarray
    authors: np.ndarray
    author_offsets: np.ndarray
    salts: np.ndarray

    @classmethod
    def from_arrays(cls, words: np.ndarray, offsets: np.ndarray, authorship: csr_array) -> Texts:
        """Build the arrays from tokens, their texts' bounds, and a texts × authors matrix."""
        return cls(
            np.require(words, np.int32, ["C", "W"]),
            np.array(offsets, np.int64),
            authorship.indices.astype(np.int32),
            authorship.indptr.astype(np.int64),
            salts=np.arange(len(offsets) - 1, dtype=np.uint64),
        )

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens of each text."""
        return np.diff(self.offsets)

    @property
    def author_counts(self) -> np.ndarray:
        """The number of authors of each text."""
        return np.diff(self.author_offsets)

    @property
    def max_author_count(self) -> int:
        """The largest number of authors of one text, and at least 1."""
        return int(self.author_counts.max(initial=1))


@storable("topicmodels.Priors")
@dataclass(frozen=True)
class Priors:
    """The numbers of topics and the priors. Document topics precede author topics, and with one kind DADT is LDA or AT.

    Attributes:
        doc_topics: The number of document topics.
        author_topics: The number of author topics.
        beta: The float32 prior of each word in document and in author topics, of shape (words, 2).
        delta: The Beta prior (δ⁽ᴰ⁾, δ⁽ᴬ⁾) on a text's fractions of document and author words.
        classes: For HMM models, each topic's class in ascending order. The document topics have class 0.
        gamma: For HMM models, the prior on class transitions.
    """

    doc_topics: int
    author_topics: int
    beta: np.ndarray
    delta: np.ndarray
    classes: np.ndarray | None = None
    gamma: float = 0.0

    @property
    def topics(self) -> int:
        """The total number of topics."""
        return self.doc_topics + self.author_topics

    @property
    def beta_columns(self) -> np.ndarray:
        """Each topic's column of `beta`."""
        return np.repeat([0, 1], [self.doc_topics, self.author_topics])

    @property
    def author_groups(self) -> list[slice]:
        """The ranges of author topics that share one distribution: all of them, or those of each class."""
        if self.classes is None:
            return [slice(0, self.author_topics)]
        cuts = np.searchsorted(self.classes[self.doc_topics :], np.arange(1, self.classes[-1] + 2))
        return [slice(int(first), int(last)) for first, last in pairwise(cuts)]

    @property
    def doc_width(self) -> int:
        """The padded number of document slots, which is also the first author slot."""
        return pad_to_lanes(self.doc_topics)

    @property
    def author_width(self) -> int:
        """The padded number of slots per author."""
        return pad_to_lanes(self.author_topics)

    @property
    def width(self) -> int:
        """The number of slots of a text with one author."""
        return self.doc_width + self.author_width

    @property
    def topic_slots(self) -> np.ndarray:
        """Each topic's slot in a text with one author."""
        return np.concatenate([np.arange(self.doc_topics), self.doc_width + np.arange(self.author_topics)])

    @property
    def beta_totals(self) -> np.ndarray:
        """Σβ of each topic, rounded to float32 so that adding counts in float64 is exact."""
        return self.beta.sum(axis=0, dtype=float).astype(np.float32).astype(float)[self.beta_columns]

    def pad(self, values: np.ndarray, fill_value: float = 0) -> np.ndarray:
        """Scatter the last axis of `values` from topics to slots, with `fill_value` in the padding."""
        padded = np.full((*values.shape[:-1], self.width), fill_value, values.dtype)
        padded[..., self.topic_slots] = values
        return padded


@dataclass(frozen=True)
class Problem:
    """One training set and its chains.

    Attributes:
        texts: The training texts.
        author_count: The number of authors, including fictitious ones.
        priors: The priors other than α.
        alpha: α, of shape (chains, topics). Prior learning updates it in place.
        keys: A uint64 per chain, which keys its random numbers.
        partition_topics: Whether the author topics are initially partitioned among the authors.
        block_count: The number of text blocks and of word blocks on the CPU, a power of two. With 1, a chain is serial.
    """

    texts: Texts
    author_count: int
    priors: Priors
    alpha: np.ndarray
    keys: np.ndarray
    partition_topics: bool = False
    block_count: int = 1

    @cached_property
    def word_frequencies(self) -> np.ndarray:
        """The number of tokens of each word."""
        return _count_words(self.texts.words, len(self.priors.beta))

    def initialize_slots(self) -> np.ndarray:
        """Return the slots before the first sweep, of shape (chains, tokens)."""
        return initialize_slots(self.texts, self.priors, self.keys, self.author_count if self.partition_topics else 1)


@storable("topicmodels.Sample")
@dataclass(frozen=True)
class Sample:
    """One state of one chain, as sparse counts of tokens.

    Attributes:
        words: Of shape (words, topics).
        authors: Of shape (authors, author topics).
        documents: Of shape (texts, document topics). It has no rows if no scoring method needs them.
        alpha: α of each topic.
        transitions: For HMM models, the counts of shape (classes + 1, classes). The last row is the start state.
    """

    words: csr_array
    authors: csr_array
    documents: csr_array
    alpha: np.ndarray
    transitions: np.ndarray | None = None

    @cached_property
    def topic_token_counts(self) -> np.ndarray:
        """The number of tokens in each topic."""
        return self.words.sum(axis=0)


def initialize_slots(texts: Texts, priors: Priors, keys: np.ndarray, partition_count: int = 1) -> np.ndarray:
    """Draw random slots of shape (chains, tokens): first the kind of topic, then the topic and the author.

    The author topics are divided into `partition_count` partitions, and each author draws from one of them.
    """
    slot_count = priors.doc_width + priors.author_width * texts.max_author_count
    slots = np.empty((len(keys), len(texts.words)), np.uint16 if slot_count <= 1 << 16 else np.uint32)
    sizes = (priors.doc_topics, priors.author_topics, priors.doc_width, priors.author_width)
    _draw_initial_slots(texts, keys, *sizes, partition_count, slots)
    return slots


@njit(nogil=True)
def _count_words(words: np.ndarray, word_count: int) -> np.ndarray:
    """Return each word's frequency. Unlike `np.bincount`, this does not copy `words` to int64."""
    frequencies = np.zeros(word_count, np.int64)
    for word in words:
        frequencies[word] += 1
    return frequencies


@njit(forceinline=True)
def mix_bits(state: np.uint64) -> np.uint64:
    """Apply SplitMix64's output function. Advancing `state` by `GOLDEN_GAMMA` gives a stream of random bits."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@njit(forceinline=True)
def seed_stream(key: np.uint64, salt: np.uint64, sweep: int) -> np.uint64:
    """Return the initial state of a text's random stream, for one chain and sweep."""
    return mix_bits(mix_bits(key + salt * GOLDEN_GAMMA) + np.uint64(sweep + 1) * GOLDEN_GAMMA)


@njit(nogil=True)
def _draw_initial_slots(
    texts: Texts,
    keys: np.ndarray,
    doc_topics: int,
    author_topics: int,
    doc_width: int,
    author_width: int,
    partition_count: int,
    slots: np.ndarray,
) -> None:
    for chain in range(len(keys)):
        for text in range(len(texts.salts)):
            state = seed_stream(keys[chain], texts.salts[text], -1)
            author_count = texts.author_offsets[text + 1] - texts.author_offsets[text]
            for token in range(texts.offsets[text], texts.offsets[text + 1]):
                state += GOLDEN_GAMMA
                bits = np.int64(mix_bits(state) >> np.uint64(1))
                if author_topics == 0 or (doc_topics > 0 and bits & 1):
                    slots[chain, token] = (bits >> 1) % doc_topics
                else:
                    author, topic = divmod((bits >> 1) % (author_count * author_topics), author_topics)
                    author_id = texts.authors[texts.author_offsets[text] + author]
                    # Partition p holds the topics p, p + partition_count, and so on. Each chain rotates them.
                    partition = (author_id + np.int64(keys[chain] >> np.uint64(2))) % partition_count
                    partition_size = max(1, -((partition - author_topics) // partition_count))
                    topic = (partition + partition_count * (topic % partition_size)) % author_topics
                    slots[chain, token] = doc_width + author * author_width + topic
