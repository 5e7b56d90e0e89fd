"""Burrows's Delta and Cosine Delta."""

from dataclasses import dataclass, field
from typing import Literal, override

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.sparse import csr_array
lazy from scipy.spatial.distance import cdist

from authorlab.core.capabilities import AuthorScores, Evidence, TextDistances, WordFrequencies
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.encoders.tokenizer import Tokens
from authorlab.encoders.tokens import sort_by_frequency, tokenize_corpus
from authorlab.numerics.rows import iter_row_blocks
from authorlab.numerics.topk import select_top_words
from authorlab.splits.duplicates import drop_duplicate_texts
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.errors import UserError
from stylometry.chunks import get_layout
from stylometry.token_counts import count_selected_tokens

type Distance = Literal["cosine", "burrows"]


@dataclass
class Delta(Model, AuthorScores, Evidence, TextDistances, WordFrequencies):
    """Delta (Burrows, 2002) and Cosine Delta (Smith and Aldridge, 2011; Evert et al., 2017).

    Each frequent word has the z-score (rate − mean) / deviation over the training texts. An author is the mean z-score
    vector of their texts, and their score is minus the distance to it. The evidence is the words that both the text
    and the author use more than average.

    Attributes:
        words: The number of most frequent words.
        distance: `burrows` for the mean of |z − z′|, or `cosine` for 1 − cos(z, z′).
        words_: Those words.
        mean_: Each word's mean rate.
        deviation_: The sample standard deviation of each word's rate.
        profiles_: The authors' mean z-scores, (authors, words).
    """

    words: PositiveInt
    distance: Distance
    words_: pd.Index = field(init=False)
    mean_: np.ndarray = field(init=False)
    deviation_: np.ndarray = field(init=False)
    profiles_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        if len(data.authors):  # without authors, it gives distances and frequencies only
            require_several_authors(data)
            data = drop_duplicate_texts(data)
        tokens = self._tokenize_texts(data)
        self.words_ = _select_frequent_words(tokens, self.words)
        rates = _compute_word_rates(tokens, self.words_)
        self.mean_, self.deviation_ = _compute_moments(rates)
        author_texts = data.authorship.T.astype(float)
        author_rates = (author_texts @ rates).toarray() / author_texts.sum(axis=1)[:, None]
        self.profiles_ = (author_rates - self.mean_) / self.deviation_

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        rates = _compute_word_rates(self._tokenize_texts(data), self.words_)
        blocks = (self._standardize_rates(rates[rows]) for rows in iter_row_blocks(max(len(data), 1), len(self.words_)))
        return -np.concatenate([_compute_deltas(z_scores, self.profiles_, self.distance) for z_scores in blocks])

    @override
    def evidence(self, data: Corpus, authors: np.ndarray, count: int) -> list[list[str]]:
        z_scores = self._standardize_rates(_compute_word_rates(self._tokenize_texts(data), self.words_))
        weights = z_scores.clip(0) * self.profiles_[authors]
        offsets = np.arange(len(data) + 1) * len(self.words_)
        return select_top_words(np.tile(self.words_.to_numpy(), len(data)), weights.ravel(), offsets, count)

    @override
    def text_distances(self, data: Corpus, share: float = 1.0) -> np.ndarray:
        return compute_pairwise_deltas(self._tokenize_texts(data), round(self.words * share), self.distance)

    @override
    def word_frequencies(self, data: Corpus) -> pd.DataFrame:
        return pd.DataFrame(_compute_word_rates(self._tokenize_texts(data), self.words_).toarray(), columns=self.words_)

    def _tokenize_texts(self, data: Corpus) -> Tokens:
        return tokenize_corpus(data, get_layout(self.encoder, default=False))

    def _standardize_rates(self, rates: csr_array) -> np.ndarray:
        return (rates.toarray() - self.mean_) / self.deviation_


def require_several_authors(data: Corpus) -> None:
    """Raise `UserError` if `data` has one author, to whom every text would be attributed."""
    if len(data.authors) < 2:
        raise UserError(
            f"every training text is by {data.authors[0]!r}, and attribution needs at least two authors; add others. "
            "To test whether one person wrote a text, fit model=verifier on other authors"
        )


def compute_pairwise_deltas(tokens: Tokens, word_count: int, distance: Distance) -> np.ndarray:
    """Return the Delta matrix, (texts, texts), over the `word_count` most frequent words of `tokens` themselves."""
    rates = _compute_word_rates(tokens, _select_frequent_words(tokens, max(word_count, 1)))
    mean, deviation = _compute_moments(rates)
    z_scores = (rates.toarray() - mean) / deviation
    return _compute_deltas(z_scores, z_scores, distance)


def _select_frequent_words(tokens: Tokens, count: int) -> pd.Index:
    """Return the `count` most frequent words, without numbers and punctuation."""
    frequencies = np.bincount(tokens.ids, minlength=len(tokens.words)) * _get_word_mask(tokens)
    if not frequencies.any():
        raise UserError("the texts have no words, and Delta compares word frequencies")
    min_frequency = np.sort(frequencies)[-count:].clip(1)[0]
    return sort_by_frequency(tokens.words, frequencies, frequencies >= min_frequency)[:count]


def _compute_word_rates(tokens: Tokens, words: pd.Index) -> csr_array:
    """Return the count of each of `words` over the text's number of words, (texts, words)."""
    rates = tokens.restrict_vocabulary(words).count_words().astype(float)
    rates.data /= np.repeat(count_selected_tokens(tokens, _get_word_mask(tokens)), np.diff(rates.indptr))
    return rates


def _compute_deltas(z_scores: np.ndarray, other_z_scores: np.ndarray, distance: Distance) -> np.ndarray:
    if distance == "burrows":
        return cdist(z_scores, other_z_scores, "cityblock") / z_scores.shape[1]
    return (1 - unit_rows(z_scores) @ unit_rows(other_z_scores).T).clip(0)


def _get_word_mask(tokens: Tokens) -> np.ndarray:
    return np.asarray(tokens.words.str[0].str.isalpha(), bool)


def _compute_moments(rates: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's mean and sample deviation. A constant word has an infinite deviation, and so z = 0."""
    text_count = rates.shape[0]
    mean = rates.mean(axis=0)
    variance = ((rates**2).sum(axis=0) - text_count * mean**2) / max(text_count - 1, 1)
    return mean, np.sqrt(np.where(variance > 1e-12 * mean**2, variance, np.inf))
