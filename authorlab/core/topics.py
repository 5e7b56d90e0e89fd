"""The result of a topic model's `topics()`, and the measures that are computed from it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.numerics.topk import select_top_k


@dataclass(frozen=True)
class Topics:
    """A topic model's topics, and each author's distribution over them.

    Attributes:
        names: The name of each topic.
        words: The vocabulary.
        word_given_topic: The word probabilities, of shape (topics, words).
        by_author: The topic probabilities, of shape (the model's `authors_`, topics).
        shares: Each topic's fraction of the training tokens, if known.
        texts_by_author: Each author's number of training texts, if known.
    """

    names: pd.Index
    words: pd.Index
    word_given_topic: np.ndarray
    by_author: np.ndarray
    shares: np.ndarray | None = None
    texts_by_author: np.ndarray | None = None

    def drop_punctuation(self) -> Topics:
        """Return a copy for display, without punctuation. The rows of `word_given_topic` are not renormalised."""
        mask = self._mask_words()
        return replace(self, words=self.words[mask], word_given_topic=self.word_given_topic[:, mask])

    def _mask_words(self) -> np.ndarray:
        """Return a mask of the vocabulary entries that contain a letter or a digit."""
        return np.array([any(map(str.isalnum, word)) for word in self.words.tolist()], bool)

    def get_top_words(self, count: int) -> np.ndarray:
        """Return the most probable words' indices, of shape (topics, `count`). Ties go to the lower index."""
        return select_top_k(self.word_given_topic, count)

    def compute_coherence(self, counts: csr_array, word_count: int = 10) -> np.ndarray:
        """Compute each topic's mean NPMI, from −1 to 1, over the pairs of its displayed top words.

        Args:
            counts: The reference corpus, of shape (texts, `words`).
            word_count: The number of top words per topic, which excludes punctuation.
        """
        top_words = np.flatnonzero(self._mask_words())[self.drop_punctuation().get_top_words(word_count)]
        if top_words.shape[1] < 2:
            return np.zeros(len(top_words))
        distinct_words, top_indices = np.unique(top_words, return_inverse=True)
        presence = (counts[:, distinct_words] > 0).astype(float)
        cooccurrence = (presence.T @ presence).tocsr() / counts.shape[0]
        first, second = (top_indices[:, side] for side in np.triu_indices(top_indices.shape[1], 1))
        joint = cooccurrence[first.ravel(), second.ravel()].reshape(first.shape)
        marginal = cooccurrence.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(marginal[first] * marginal[second]) / np.log(joint) - 1
        return np.select([joint == 0, joint > 1 - 1e-12], [-1, 0], npmi).mean(axis=1)
