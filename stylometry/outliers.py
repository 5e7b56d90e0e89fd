"""Detect texts that are far from an author's own, by the rates of the most frequent tokens.

A classifier finds the nearest author. This detector tells whether even that author is too far.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import betaln, expit

from authorlab.core.corpus import Corpus
from authorlab.encoders.tokenizer import Tokens
from authorlab.encoders.tokens import sort_by_frequency, tokenize_corpus
from authorlab.serialization.records import storable
from authorlab.splits.groups import get_group_ids
from stylometry.chunks import (
    build_chunk_pooling,
    build_passage_pooling,
    build_pooling,
    chunk_texts,
    get_first_indices,
    get_text_lengths,
)
from stylometry.token_counts import count_alphanumeric_tokens, count_tokens_by_column

type Fraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class OutlierConfig:
    """Parameters of `OutlierDetector`. The priors describe prose in general.

    Attributes:
        token_count: The number of most frequent tokens that are compared.
        chunk_length: The length of the shortest training passages, in characters.
        prior_file_count: The weight of the priors, in files.
        prior_variance: The prior variance of a token's √rate between an author's files.
        prior_deviation: The prior standard deviation of the log distance.
        prior_correlation: The prior and minimum correlation of two words of a text being frequent words.
        distance_offset: The constant added to a distance before its logarithm is taken.
        foreign_odds: The prior odds of a foreign text, such as another language or a table of numbers.
        foreign_coverage: A foreign text's fraction of frequent words, relative to the author's.
        foreign_correlation: The minimum of that correlation in foreign texts.
        foreign_z: The z-score at which a text is as likely foreign as not.
        z_slope: The log-odds per unit of z around such a threshold.
        short_quantile: The quantile of the training chunks' lengths below which a text is short.
    """

    token_count: PositiveInt = 50
    chunk_length: PositiveInt = 5500
    prior_file_count: PositiveFloat = 3
    prior_variance: PositiveFloat = 3e-4
    prior_deviation: PositiveFloat = 0.35
    prior_correlation: Fraction = 0.01
    distance_offset: PositiveFloat = 0.05
    foreign_odds: PositiveFloat = 0.02
    foreign_coverage: Fraction = 0.2
    foreign_correlation: Fraction = 0.05
    foreign_z: float = 7.0
    z_slope: PositiveFloat = 2.0
    short_quantile: Fraction = 0.05


@storable("stylometry.OutlierDetector")
@dataclass(frozen=True)
class OutlierDetector:
    """Standardised distances of texts from authors.

    The distance of a text of n tokens from an author's m tokens in f files is

        d = mean over tokens of (√rate − √author's rate)² / (1/4n + 1/4m + variance × (1 + 1/f)).

    z is log d, standardised by training passages of that length against their author's other files.

    Attributes:
        words: The most frequent tokens.
        author_counts: Each author's counts of `words`, of alphanumeric tokens and of all tokens, (authors, words + 2).
        file_counts: Each author's number of files.
        variance: The variance of each token's √rate between an author's files, beyond sampling noise.
        trend: The intercept and the slope of log d in log n.
        log_size_range: The range of log n on which `trend` was fitted.
        deviation: The standard deviation of log d around the trend.
        correlation: The correlation of two words of one text being among `words`.
        short_length: The length in characters below which a text is short.
    """

    words: pd.Index
    author_counts: np.ndarray
    file_counts: np.ndarray
    variance: np.ndarray
    trend: np.ndarray
    log_size_range: np.ndarray
    deviation: float
    correlation: float
    short_length: float

    @classmethod
    def fit(cls, data: Corpus, config: OutlierConfig) -> OutlierDetector:
        """Fit to passages of `data`, each compared with its author's other files."""
        chunks = chunk_texts(data, config.chunk_length)
        tokens = tokenize_corpus(chunks, False)
        frequencies = np.zeros(len(tokens.words), np.int64)
        np.add.at(frequencies, tokens.ids, 1)  # `bincount` would copy the ids as int64
        words = sort_by_frequency(tokens.words, frequencies, frequencies > 0)[: config.token_count]
        counts = _count_tokens(tokens, words)[chunks.link_rows]
        authors = chunks.link_authors
        files = pd.factorize(get_group_ids(chunks)[chunks.link_rows] * len(data.authors) + authors)[0]
        author_counts = build_pooling(authors) @ counts
        file_counts = np.bincount(authors[np.unique(files, return_index=True)[1]])

        passages = build_passage_pooling(files)
        passages = passages[file_counts[authors[get_first_indices(passages)]] > 1]
        passage_authors, passage_files = authors[get_first_indices(passages)], files[get_first_indices(passages)]
        passage_counts = passages @ counts
        other_counts = author_counts[passage_authors] - (build_pooling(files) @ counts)[passage_files]
        other_file_counts = file_counts[passage_authors] - 1
        weights = 1 / np.bincount(passage_files)[passage_files]

        def estimate_mean(values: np.ndarray, prior: float) -> np.ndarray:
            return (weights @ values + config.prior_file_count * prior) / (weights.sum() + config.prior_file_count)

        squares, sampling_variance = _compare_rates(passage_counts, other_counts)
        variance = estimate_mean(
            (squares - sampling_variance) / (1 + 1 / other_file_counts[:, None]), config.prior_variance
        )
        variance = variance.clip(config.prior_variance / 10)

        log_distances = _compute_log_distances(passage_counts, other_counts, other_file_counts, variance, config)
        log_sizes = np.log1p(passage_counts[:, -1])
        mean_log_size = weights @ log_sizes / max(weights.sum(), 1)
        centered = log_sizes - mean_log_size
        slope = estimate_mean(centered * log_distances, 0) / estimate_mean(centered**2, 1)
        intercept = estimate_mean(log_distances, 0) - slope * mean_log_size
        deviation = (
            estimate_mean((log_distances - intercept - slope * log_sizes) ** 2, config.prior_deviation**2) ** 0.5
        )

        frequent_counts, sizes = _count_frequent_words(passage_counts, words)
        coverage = _estimate_coverage(other_counts, words)
        chi_squares = (frequent_counts - sizes * coverage) ** 2 / (coverage * (1 - coverage))
        correlation = estimate_mean((chi_squares - sizes) / (sizes * (sizes - 1)).clip(1), config.prior_correlation)
        return cls(
            words=words,
            author_counts=author_counts,
            file_counts=file_counts,
            variance=variance,
            trend=np.array([intercept, slope]),
            log_size_range=np.quantile(log_sizes if len(log_sizes) else [0], [0, 1]),
            deviation=float(deviation),
            correlation=float(correlation.clip(config.prior_correlation, 0.5)),
            short_length=np.quantile(get_text_lengths(chunks), config.short_quantile),
        )

    def score_texts(self, data: Corpus, authors: np.ndarray, config: OutlierConfig) -> tuple[np.ndarray, np.ndarray]:
        """Compare each text with one author.

        Args:
            data: The texts.
            authors: For each text, the index of a training author.
            config: The parameters that `fit` was given.

        Returns:
            Each text's z-score, and the probability that it is foreign. A text is foreign if its z-score is extreme,
            or if a beta-binomial test finds too few frequent words in it.
        """
        chunk_counts = _count_tokens(tokenize_corpus(chunk_texts(data, config.chunk_length), False), self.words)
        counts = build_chunk_pooling(data, config.chunk_length) @ chunk_counts
        author_counts = self.author_counts[authors]
        expected = self.trend[0] + self.trend[1] * np.log1p(counts[:, -1]).clip(*self.log_size_range)
        log_distances = _compute_log_distances(counts, author_counts, self.file_counts[authors], self.variance, config)
        z_scores = (log_distances - expected) / self.deviation

        frequent_counts, sizes = _count_frequent_words(counts, self.words)
        coverage = _estimate_coverage(author_counts, self.words)
        foreign_correlation = max(self.correlation, config.foreign_correlation)
        foreign = _compute_log_likelihood(
            frequent_counts, sizes, config.foreign_coverage * coverage, foreign_correlation
        )
        native = _compute_log_likelihood(frequent_counts, sizes, coverage, self.correlation)
        log_odds = foreign + (np.log(config.foreign_odds) - native)
        return z_scores, expit(np.logaddexp(log_odds, config.z_slope * (z_scores - config.foreign_z)))


def _count_tokens(tokens: Tokens, words: pd.Index) -> np.ndarray:
    """Return each text's counts of `words`, of alphanumeric tokens and of all tokens, (texts, words + 2)."""
    word_counts = count_tokens_by_column(tokens, words.get_indexer(tokens.words), len(words)).astype(np.float32)
    return np.column_stack([word_counts, count_alphanumeric_tokens(tokens), np.diff(tokens.starts)])


def _compare_rates(counts: np.ndarray, other_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared differences of √rates, and their expectation under sampling noise alone."""
    sizes, other_sizes = counts[:, -1:].clip(1), other_counts[:, -1:].clip(1)
    differences = np.sqrt(counts[:, :-2] / sizes) - np.sqrt(other_counts[:, :-2] / other_sizes)
    return differences**2, (1 / sizes + 1 / other_sizes) / 4


def _compute_log_distances(
    counts: np.ndarray, author_counts: np.ndarray, file_counts: np.ndarray, variance: np.ndarray, config: OutlierConfig
) -> np.ndarray:
    squares, sampling_variance = _compare_rates(counts, author_counts)
    expected_squares = sampling_variance + variance * (1 + 1 / file_counts[:, None])
    return np.log(config.distance_offset + np.sum(squares / expected_squares, axis=1) / config.token_count)


def _count_frequent_words(counts: np.ndarray, words: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's number of alphabetic tokens among `words`, and its number of alphanumeric tokens."""
    return counts[:, :-2] @ np.array([word[0].isalpha() for word in words], float), counts[:, -2]


def _estimate_coverage(counts: np.ndarray, words: pd.Index) -> np.ndarray:
    """Return the fraction of frequent words under the Jeffreys prior."""
    frequent_counts, sizes = _count_frequent_words(counts, words)
    return (frequent_counts + 0.5) / (sizes + 1)


def _compute_log_likelihood(
    successes: np.ndarray, trials: np.ndarray, mean: np.ndarray, correlation: float
) -> np.ndarray:
    """Return the beta-binomial log-probability of one sequence with that many `successes`."""
    concentration = 1 / correlation - 1
    alpha, beta = mean * concentration, (1 - mean) * concentration
    return betaln(successes + alpha, trials - successes + beta) - betaln(alpha, beta)
