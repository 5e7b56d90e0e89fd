"""The coherence measures of Röder, Both and Hinneburg (2015), as gensim computes them, and topic diversity."""

import numpy as np
import pandas as pd

from authorlab.core.topics import Topics
from authorlab.encoders.tokenizer import Tokens
from authorlab.numerics.jit import njit

# These constants are part of the measures' definitions.
C_NPMI_WINDOW = 10
C_V_WINDOW = 110
DIVERSITY_WORD_COUNT = 25
EPSILON = 1e-12


def compute_coherences(topics: Topics, reference: Tokens, word_count: int = 10) -> pd.DataFrame:
    """Compute `c_npmi`, `c_v` and `u_mass`, with one row per topic.

    Args:
        topics: The topics, whose punctuation is ignored.
        reference: The texts in which co-occurrences are counted. Empty texts are ignored. A top word that they lack
            has an NPMI of 0 with every word, and a conditional probability of `EPSILON`.
        word_count: The number of top words per topic. With fewer than two, every measure is 0.
    """
    displayed = topics.drop_punctuation()
    top_words = reference.words.get_indexer(displayed.words)[displayed.get_top_words(word_count)]
    if top_words.shape[1] < 2:
        return pd.DataFrame(0.0, range(len(top_words)), ["c_npmi", "c_v", "u_mass"])
    later, earlier = np.tril_indices(top_words.shape[1], -1)

    npmi = _compute_npmi(_estimate_joint_probabilities(reference, top_words, C_NPMI_WINDOW))

    word_vectors = _compute_npmi(_estimate_joint_probabilities(reference, top_words, C_V_WINDOW))
    topic_vectors = word_vectors.sum(axis=1, keepdims=True)
    norms = np.linalg.norm(word_vectors, axis=2) * np.linalg.norm(topic_vectors, axis=2)
    cosines = (word_vectors * topic_vectors).sum(axis=2) / np.where(norms > 0, norms, 1)

    joint = _estimate_joint_probabilities(reference, top_words, len(reference.ids))
    marginal = joint[:, earlier, earlier]
    conditional = (joint[:, later, earlier] + EPSILON) / np.where(marginal > 0, marginal, 1)
    return pd.DataFrame(
        {
            "c_npmi": npmi[:, later, earlier].mean(axis=1),
            "c_v": cosines.mean(axis=1),
            "u_mass": np.log(conditional).mean(axis=1),
        }
    )


def compute_diversity(topics: Topics, word_count: int = DIVERSITY_WORD_COUNT) -> float:
    """Return the fraction of distinct words among all topics' top `word_count`, excluding punctuation."""
    top_words = topics.drop_punctuation().get_top_words(word_count)
    return len(np.unique(top_words)) / max(top_words.size, 1)


def _compute_npmi(joint: np.ndarray) -> np.ndarray:
    """Convert joint probabilities, (topics, words, words) with the marginals on the diagonals, to NPMI."""
    marginal = np.diagonal(joint, axis1=1, axis2=2)
    expected = marginal[:, :, None] * marginal[:, None, :]
    smoothed = joint + EPSILON
    return np.log(smoothed / np.where(expected > 0, expected, smoothed)) / -np.log(smoothed)


def _estimate_joint_probabilities(reference: Tokens, top_words: np.ndarray, window_size: int) -> np.ndarray:
    """Return the fraction of windows with each pair of a topic's `top_words`, in which -1 is an unknown word."""
    slots = np.argsort(top_words.ravel(), kind="stable")
    slot_offsets = np.searchsorted(top_words.ravel()[slots], np.arange(len(reference.words) + 1))
    counts = np.zeros((*top_words.shape, top_words.shape[1]))
    window_count = _count_windows(reference.ids, reference.starts, window_size, slots, slot_offsets, counts)
    return counts / max(window_count, 1)


@njit(nogil=True)
def _count_windows(
    ids: np.ndarray,
    offsets: np.ndarray,
    window_size: int,
    slots: np.ndarray,
    slot_offsets: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Add each pair's number of sliding windows to `counts`, and return the total number of windows.

    A word's slots, `slots[slot_offsets[word]:slot_offsets[word + 1]]`, are its flat indices in (topics, top words).
    As in gensim, a word is present from when it enters the window until any of its occurrences leaves it.
    """
    word_count = counts.shape[1]
    entry_windows = np.full(counts.shape[0] * word_count, -1)  # by slot; -1 while the word is absent
    total_window_count = 0
    for text in range(len(offsets) - 1):
        start = offsets[text]
        length = offsets[text + 1] - start
        if length == 0:
            continue
        width = min(window_size, length)
        window_count = length - width + 1
        total_window_count += window_count
        for position in range(length + width):
            window = min(max(position - width + 1, 0), window_count)
            if position >= width:
                leaving = ids[start + position - width]
                for index in range(slot_offsets[leaving], slot_offsets[leaving + 1]):
                    slot = slots[index]
                    if entry_windows[slot] < 0:
                        continue
                    topic, rank = divmod(slot, word_count)
                    for other_rank in range(word_count):
                        other_entry = entry_windows[topic * word_count + other_rank]
                        if other_entry >= 0:
                            overlap = window - max(entry_windows[slot], other_entry)
                            counts[topic, rank, other_rank] += overlap
                            counts[topic, other_rank, rank] = counts[topic, rank, other_rank]
                    entry_windows[slot] = -1
            if position < length:
                entering = ids[start + position]
                for index in range(slot_offsets[entering], slot_offsets[entering + 1]):
                    if entry_windows[slots[index]] < 0:
                        entry_windows[slots[index]] = window
    return total_window_count
