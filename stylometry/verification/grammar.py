"""LambdaG (Nini et al.): compare Kneser-Ney language models of content-masked text."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from authorlab.numerics.jit import njit

MIN_PRODUCT = 1e-100  # probabilities are multiplied down to this before one logarithm is taken


@dataclass(frozen=True)
class GrammarConfig:
    """Parameters of the content mask and of LambdaG.

    Attributes:
        word_count: The number of words that the mask keeps: those that the most reference authors use.
        suffix_length: The number of final letters that stand for any other word.
        order: The length of the longest n-grams.
        discount: The Kneser-Ney discount.
        impostor_count: The minimum number of reference chunks, nearest in topic, that impostor samples are drawn from.
        sample_count: The number of impostor samples.
        max_token_count: The maximum number of known tokens that a language model is fitted to.
    """

    word_count: PositiveInt = 200
    suffix_length: PositiveInt = 2
    order: PositiveInt = 3
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.75
    impostor_count: PositiveInt = 30
    sample_count: PositiveInt = 5
    max_token_count: PositiveInt = 10_000


class NgramIndex:
    """The n-grams of token sequences as dense ids, from which language models of any subset are fitted.

    Args:
        symbols: The concatenated sequences, with values in [0, `symbol_count`).
        offsets: Sequence s is `symbols[offsets[s]:offsets[s + 1]]`.
        symbol_count: The size of the alphabet.
        order: The length of the longest n-grams.
    """

    def __init__(self, symbols: np.ndarray, offsets: np.ndarray, symbol_count: int, order: int) -> None:
        self._offsets = offsets
        self._symbol_count = symbol_count
        self._ngram_ids = np.zeros((len(symbols), order), np.int32)
        self._context_ids = np.zeros((len(symbols), order), np.int32)
        starts = offsets[:-1][np.diff(offsets) > 0]
        context_ids = np.zeros(len(symbols), np.int64)
        id_count = 1  # id 0 is the empty context
        for level in range(order):
            ngram_ids, distinct = pd.factorize(context_ids * symbol_count + symbols)
            self._context_ids[:, level] = context_ids
            self._ngram_ids[:, level] = ngram_ids + id_count
            id_count += len(distinct) + 1
            context_ids = np.roll(self._ngram_ids[:, level], 1).astype(np.int64)
            context_ids[starts] = id_count - 1  # the start of a sequence is a context of its own
        self._counts = np.zeros((id_count, 3), np.int32)

    def get_positions(self, sequences: np.ndarray) -> np.ndarray:
        """Return the positions of the tokens of `sequences`, concatenated in that order."""
        lengths = self._offsets[sequences + 1] - self._offsets[sequences]
        return np.arange(lengths.sum()) + np.repeat(self._offsets[sequences] - lengths.cumsum() + lengths, lengths)

    def compute_log_likelihood(self, train: np.ndarray, test: np.ndarray, discount: float) -> float:
        """Return the log-likelihood of the positions `test` under an interpolated Kneser-Ney model of `train`."""
        return _fit_and_score(
            self._ngram_ids, self._context_ids, self._counts, train, test, discount, self._symbol_count
        )


def compute_lambda_g(
    index: NgramIndex, questioned: np.ndarray, known: np.ndarray, references: np.ndarray, config: GrammarConfig
) -> float:
    """Return the mean log-likelihood ratio per questioned token of the known model over the impostor models.

    Args:
        index: The masked chunks.
        questioned: The indices of the questioned chunks.
        known: The indices of the known chunks.
        references: The indices of the reference chunks, the nearest in topic first.
        config: The parameters.
    """
    test = index.get_positions(questioned)
    train = index.get_positions(known)
    token_count = min(len(train), config.max_token_count)
    pool_size = config.impostor_count
    pool = index.get_positions(references[:pool_size])
    while len(pool) < 2 * token_count and pool_size < len(references):
        pool_size *= 2
        pool = index.get_positions(references[:pool_size])
    token_count = min(token_count, len(pool))
    if not token_count or not len(test):
        return 0.0

    def score_windows(positions: np.ndarray, window_count: int) -> float:
        starts = np.linspace(0, len(positions) - token_count, window_count).astype(int)
        windows = (positions[start : start + token_count] for start in starts)
        return float(np.mean([index.compute_log_likelihood(window, test, config.discount) for window in windows]))

    known_window_count = min(-(-len(train) // token_count), config.sample_count)
    return (score_windows(train, known_window_count) - score_windows(pool, config.sample_count)) / len(test)


@njit(nogil=True)
def _fit_and_score(
    ngram_ids: np.ndarray,
    context_ids: np.ndarray,
    counts: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    discount: float,
    symbol_count: int,
) -> float:
    """Use `counts` as scratch space, zero on entry and exit. Its columns are count, context total, context types."""
    order = ngram_ids.shape[1]
    for position in train:
        for level in range(order - 1, -1, -1):
            ngram, context = ngram_ids[position, level], context_ids[position, level]
            counts[ngram, 0] += 1
            counts[context, 1] += 1
            if counts[ngram, 0] > 1:  # lower orders count distinct left extensions only
                break
            counts[context, 2] += 1
    log_likelihood = 0.0
    likelihood = 1.0
    for position in test:
        probability = 1 / symbol_count
        for level in range(order):
            ngram, context = ngram_ids[position, level], context_ids[position, level]
            if counts[context, 1]:
                discounted = max(counts[ngram, 0] - discount, 0.0)
                probability = (discounted + discount * counts[context, 2] * probability) / counts[context, 1]
        likelihood *= probability
        if likelihood < MIN_PRODUCT:
            log_likelihood += np.log(likelihood)
            likelihood = 1.0
    for position in train:
        for level in range(order):
            counts[ngram_ids[position, level], 0] = 0
            counts[context_ids[position, level], 1] = 0
            counts[context_ids[position, level], 2] = 0
    return log_likelihood + np.log(likelihood)
