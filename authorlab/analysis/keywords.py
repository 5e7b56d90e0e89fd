"""Keywords and excerpts that describe a result about vectors."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.numerics.tfidf import compute_idf
lazy from authorlab.encoders.tokens import SMART_STOPWORDS, read_entries, tokenize_corpus

EXCERPT_LENGTH = 300  # characters
SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]|\n\s*\n")
EVERYONE = "(everyone)"  # the author name of a row about all authors


@dataclass(frozen=True)
class Vocabulary:
    """The content words of a corpus, without punctuation, numbers and English stopwords.

    Attributes:
        words: The words.
        presence: The binary document-term matrix, (texts, words).
    """

    words: np.ndarray
    presence: csr_array

    @classmethod
    def fit(cls, texts: Corpus) -> Vocabulary:
        """Tokenize `texts`, and record which content words each contains."""
        tokens = tokenize_corpus(texts)
        is_word = np.array([word[0].isalpha() for word in tokens.words.tolist()], bool)
        words = tokens.words[is_word & ~tokens.words.isin(read_entries(SMART_STOPWORDS))]
        return cls(words.to_numpy(), tokens.restrict_vocabulary(words).count_words().sign())

    @property
    def idf(self) -> np.ndarray:
        """Each word's inverse document frequency."""
        return compute_idf(self.presence.sum(axis=0), self.presence.shape[0], smooth=False)


def apply_arcsine_transform(proportions: np.ndarray) -> np.ndarray:
    """Apply the arcsine square-root transform, after which sampling variance does not depend on the proportion."""
    return np.arcsin(np.sqrt(proportions.clip(0, 1)))


def find_most_typical_text(presence: csr_array, word_weights: np.ndarray) -> int:
    """Return the row of the binary matrix `presence`, (texts, words), with the highest cosine to `word_weights`."""
    return int(np.argmax(presence @ word_weights / np.sqrt(np.diff(presence.indptr).clip(1))))


def format_top_words(words: np.ndarray, weights: np.ndarray, count: int) -> str:
    """Join the at most `count` `words` with the largest positive `weights` by commas."""
    positive = np.flatnonzero(weights > 0)
    return ", ".join(words[positive[np.argsort(-weights[positive], kind="stable")[:count]]])


def make_excerpt(text: str) -> str:
    """Return the first `EXCERPT_LENGTH` characters of `text` on one line."""
    return " ".join(text[:EXCERPT_LENGTH].split())


def find_best_passage(text: str, words: np.ndarray, weights: np.ndarray) -> str:
    """Return the excerpt of `text` that starts a sentence and has the highest total of its distinct words' weights."""
    if len(text) <= EXCERPT_LENGTH:
        return make_excerpt(text)
    weight_by_word = dict(zip(words.tolist(), weights.tolist()))

    def compute_score(passage: str) -> float:
        return sum(weight_by_word.get(word, 0) for word in dict.fromkeys(re.findall(r"\w+", passage.lower())))

    starts = [0, *(match.end() for match in SENTENCE_END.finditer(text))]
    return make_excerpt(max((text[start : start + EXCERPT_LENGTH] for start in starts), key=compute_score))
