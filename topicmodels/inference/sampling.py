"""Infer the topics of new texts under a sample's fixed word distributions (thesis, section 5.1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from authorlab.encoders.tokenizer import Tokens
from authorlab.numerics.jit import njit
from topicmodels.gibbs.chains_cpu import ChainGroup, add_beta, allocate_tables
from topicmodels.gibbs.dirichlet import compute_topic_totals, estimate_distributions, estimate_phi
from topicmodels.gibbs.problem import GOLDEN_GAMMA, Priors, Sample, Texts, initialize_slots, mix_bits

FIXED_AUTHOR_COUNT = 2**30  # counts this large make a known author's distribution effectively constant


class NewTexts:
    """Texts to infer, each by a separate unknown author.

    A text's random numbers are keyed by its words, so its result does not depend on its position or its batch.

    Attributes:
        word_indices: The vocabulary indices of the words that occur. The other attributes index into this.
        counts: The word counts, of shape (texts, `word_indices`).
        texts: The token sequences.
    """

    def __init__(self, tokens: Tokens) -> None:
        occurs = np.bincount(tokens.ids, minlength=len(tokens.words)) > 0
        words = (np.cumsum(occurs, dtype=np.int32) - 1)[tokens.ids]
        offsets = np.array(tokens.starts, np.int64)
        salts = _hash_texts(np.array(tokens.ids, np.int32), offsets)
        self.word_indices = np.flatnonzero(occurs)
        self.counts = replace(tokens, words=tokens.words[occurs], stop=tokens.stop[occurs], ids=words).count_words()
        self.texts = Texts(words, offsets, np.zeros(len(tokens), np.int32), np.arange(len(tokens) + 1), salts)

    def __len__(self) -> int:
        return len(self.texts.salts)


@dataclass(frozen=True)
class InferenceSchedule:
    """The numbers of sweeps over a new text that are discarded, and that are then averaged."""

    burn_in: int
    averaged: int


@dataclass
class InferenceResult:
    """The inferred topics of new texts under one sample.

    Attributes:
        new_texts: The texts.
        priors: The model's priors.
        sample: The training sample.
        key: The key of the random numbers.
        counts: The mean tokens per topic over the sweeps, of shape (texts, topics). Zeros if no method needs them.
        device: The device that computes likelihoods.
    """

    new_texts: NewTexts
    priors: Priors
    sample: Sample
    key: np.uint64
    counts: np.ndarray
    device: str = "cpu"

    @cached_property
    def phi(self) -> np.ndarray:
        """The word probabilities, of shape (`new_texts.word_indices`, topics)."""
        return estimate_phi(self.sample, self.priors, self.new_texts.word_indices)

    @cached_property
    def doc_theta(self) -> np.ndarray:
        """Each text's distribution over document topics."""
        topics = slice(self.priors.doc_topics)
        return estimate_distributions(self.counts[:, topics], self.sample.alpha[topics])

    @cached_property
    def author_theta(self) -> np.ndarray:
        """The distribution over author topics of each text's unknown author."""
        topics = slice(self.priors.doc_topics, None)
        return estimate_distributions(self.counts[:, topics], self.sample.alpha[topics])

    @cached_property
    def author_share(self) -> np.ndarray:
        """Each text's fraction π of author words, of shape (texts, 1)."""
        priors = self.priors
        if not priors.doc_topics or not priors.author_topics:
            return np.full((len(self.new_texts), 1), float(priors.author_topics > 0))
        author_words = self.counts[:, priors.doc_topics :].sum(axis=1)
        return ((priors.delta[1] + author_words) / (priors.delta.sum() + self.new_texts.texts.lengths))[:, None]


def infer_topic_counts(
    new_texts: NewTexts,
    priors: Priors,
    samples: Sequence[Sample],
    keys: np.ndarray,
    schedule: InferenceSchedule,
    coauthor_thetas: np.ndarray | None = None,
    group_class: type[ChainGroup] = ChainGroup,
) -> np.ndarray:
    """Run one Gibbs chain over the new texts for each training sample.

    Args:
        new_texts: The texts.
        priors: The model's priors.
        samples: The training samples, whose counts stay fixed.
        keys: The key of each chain's random numbers.
        schedule: The numbers of sweeps.
        coauthor_thetas: For each sample, the topic distribution of a known author who co-authors every text.
        group_class: The sampler.

    Returns:
        The mean token counts of each text and its unknown author, of shape (samples, texts, topics).
    """
    texts = new_texts.texts
    alpha = np.stack([sample.alpha for sample in samples])
    tables = allocate_tables(priors, priors.beta[new_texts.word_indices], 2, alpha, keys)
    for chain, sample in enumerate(samples):
        entries = sample.words[new_texts.word_indices].tocoo()
        tables.words[entries.row, chain, priors.topic_slots[entries.col]] = entries.data
        tables.totals[chain, priors.topic_slots] = compute_topic_totals(sample, priors)
    add_beta(tables, priors)
    if coauthor_thetas is not None:
        tables.authors[1, :, : priors.author_topics] = np.rint(coauthor_thetas * FIXED_AUTHOR_COUNT)
        authors = np.tile(np.array([0, 1], np.int32), len(new_texts))
        texts = texts._replace(authors=authors, author_offsets=2 * texts.author_offsets)
    group = group_class(texts, priors, initialize_slots(texts, priors, keys), tables)
    if group.transitions is not None:
        group.transitions[:] = [sample.transitions for sample in samples]
    group.run(range(schedule.burn_in), learn=False)
    counts = np.zeros((len(samples), len(new_texts), priors.width), np.int32)
    for sweep in range(schedule.burn_in, schedule.burn_in + schedule.averaged):
        group.run(range(sweep, sweep + 1), learn=False)
        for chain in range(len(samples)):
            group.add_slot_counts(counts[chain], chain)
    return counts.take(priors.topic_slots, axis=2) / schedule.averaged


@njit(nogil=True)
def _hash_texts(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for text in range(len(hashes)):
        for word in words[offsets[text] : offsets[text + 1]]:
            hashes[text] = mix_bits(hashes[text] + np.uint64(word) + GOLDEN_GAMMA)
    return hashes
