"""Compare the tokens in windows on either side of each paragraph boundary, for detection without labels."""

import re
from dataclasses import dataclass
from math import log, log1p
from typing import Self

import numpy as np
import pandas as pd

from authorlab.encoders.layout import normalize_layout
from authorlab.encoders.tokenizer import tokenize
from authorlab.numerics.jit import njit

TOKEN_CLASSES = ("punctuation", "names", "short_words", "long_words")
STATISTICS = ("divergence", "overlap")
WINDOW_FEATURES = (*(f"{name}_{statistic}" for statistic in STATISTICS for name in TOKEN_CLASSES), "size")
MAX_EXACT_COUNT = 40  # the null moments of a more frequent token are those at this count, near their limit
SIZE_UNIT = 100  # tokens
WORD_PATTERN = re.compile(r"\w+")
MID_SENTENCE_WORD_PATTERN = re.compile(r"(?<=[\w,] )\w+")


@dataclass(frozen=True)
class TokenizedDocument:
    """A document's tokens without layout.

    Attributes:
        ids: The vocabulary index of each token.
        offsets: Paragraph p is `ids[offsets[p]:offsets[p + 1]]`.
        classes: The index in `TOKEN_CLASSES` of each vocabulary entry.
    """

    ids: np.ndarray
    offsets: np.ndarray
    classes: np.ndarray

    @classmethod
    def from_paragraphs(cls, paragraphs: list[str], short_word_length: int) -> Self:
        """Tokenize `paragraphs`. A name is a word that is capitalised within a sentence, and is never in lower case."""
        texts = normalize_layout(paragraphs)
        tokens = tokenize(pd.Series(texts, dtype=object))
        text = " ".join(" ".join(paragraphs).split())
        capitalized = {word.lower() for word in MID_SENTENCE_WORD_PATTERN.findall(text) if word[0].isupper()}
        names = capitalized - set(WORD_PATTERN.findall(text))
        words = tokens.words.tolist()
        conditions = [
            [not word[:1].isalnum() for word in words],
            [word in names for word in words],
            [len(word) <= short_word_length for word in words],
        ]
        return cls(tokens.ids, tokens.starts, np.select(np.array(conditions, bool), [0, 1, 2], 3))

    def compute_features(self, start: int, stop: int, window_lengths: list[int]) -> np.ndarray:
        """Describe each boundary within the paragraphs `start:stop`, by windows that end at that segment's ends.

        Under the null hypothesis, each occurrence of a token is in the left window with a probability proportional to
        its length. Per class of token, `divergence` is the standardised sum of log(1 + z²), whose logarithm keeps a
        bursty token from dominating. `overlap` is the log ratio of the observed to the expected number of tokens that
        are in both windows, each weighted by its log count. `size` is the square root of the effective number of
        tokens, in proportion to which one author's drift raises the divergence. `overlap` is scaled by its square root.
        In all but the last and longest window, both statistics are relative to their mean over the segment, which is
        the segment's own level of local variation.

        Returns:
            The `WINDOW_FEATURES`, (boundaries, window lengths, features).
        """
        offsets = self.offsets[start : stop + 1]
        features = _compare_windows(self.ids, offsets, self.classes, np.array(window_lengths), len(TOKEN_CLASSES))
        features[:, :-1, :-1] -= features[:, :-1, :-1].mean(axis=0)
        return features


@njit(nogil=True)
def _compare_windows(
    ids: np.ndarray, offsets: np.ndarray, classes: np.ndarray, window_lengths: np.ndarray, class_count: int
) -> np.ndarray:
    features = np.zeros((len(offsets) - 2, len(window_lengths), 2 * class_count + 1))
    left_counts = np.zeros(len(classes), np.int64)
    counts = np.zeros(len(classes), np.int64)
    balanced_moments = _compute_null_moments(0.5)
    for boundary, middle in enumerate(offsets[1:-1]):
        for window, length in enumerate(window_lengths):
            start = max(offsets[0], middle - length)
            stop = min(offsets[-1], middle + length)
            if middle in (start, stop):
                continue
            fraction = (middle - start) / (stop - start)
            moments = balanced_moments if fraction == 0.5 else _compute_null_moments(fraction)
            for token in ids[start:middle]:
                left_counts[token] += 1
            for token in ids[start:stop]:
                counts[token] += 1
            excess, variance, overlap, expected_overlap = np.zeros((4, class_count))
            for token in ids[start:stop]:
                count, left_count, token_class = counts[token], left_counts[token], classes[token]
                counts[token] = 0  # so that each distinct token is scored once
                left_counts[token] = 0
                if count > 1:
                    row = min(count, MAX_EXACT_COUNT)
                    excess[token_class] += _compute_divergence(left_count, count, fraction) - moments[row, 0]
                    variance[token_class] += moments[row, 1]
                    overlap[token_class] += log(count) if 0 < left_count < count else 0.0
                    expected_overlap[token_class] += log(count) * moments[row, 2]
            features[boundary, window, :class_count] = excess / np.sqrt(variance + 0.5)
            size = np.sqrt(fraction * (stop - middle) / SIZE_UNIT)
            features[boundary, window, class_count:-1] = np.sqrt(size) * np.log((overlap + 1) / (expected_overlap + 1))
            features[boundary, window, -1] = size
    return features


@njit(inline="always")
def _compute_divergence(left_count: int, count: int, fraction: float) -> float:
    """Return log(1 + z²) for `left_count` under Binomial(`count`, `fraction`)."""
    return log1p((left_count - count * fraction) ** 2 / (count * fraction * (1 - fraction)))


@njit
def _compute_null_moments(fraction: float) -> np.ndarray:
    """Return, for each count, the divergence's mean and variance, and the probability of being in both windows."""
    moments = np.zeros((MAX_EXACT_COUNT + 1, 3))
    probabilities = np.zeros(MAX_EXACT_COUNT + 1)
    probabilities[0] = 1
    for count in range(1, MAX_EXACT_COUNT + 1):
        mean = mean_square = 0.0
        for left_count in range(count, -1, -1):  # Pascal's rule, in place
            inflow = probabilities[left_count - 1] if left_count else 0.0
            probabilities[left_count] += fraction * (inflow - probabilities[left_count])
            divergence = _compute_divergence(left_count, count, fraction)
            mean += probabilities[left_count] * divergence
            mean_square += probabilities[left_count] * divergence**2
        moments[count] = mean, mean_square - mean**2, 1 - probabilities[0] - probabilities[count]
    return moments
