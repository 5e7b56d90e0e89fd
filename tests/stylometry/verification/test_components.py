"""LambdaG, the exclusion of references and the mismatch discount, each against a direct computation."""

from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from stylometry.verification.background import BackgroundModel, TrialRows
from stylometry.verification.grammar import GrammarConfig, NgramIndex, compute_lambda_g
from stylometry.verification.mismatch import discount_log_ratios

START = -1


def list_ngrams(sequence, order):
    padded = [START] * (order - 1) + list(sequence)
    return [tuple(padded[index : index + order]) for index in range(len(sequence))]


def compute_kneser_ney_probability(counts, ngram, discount, symbol_count):
    """Follow the textbook recursion. `counts` holds n-grams of the length of `ngram`."""
    if not ngram:
        return 1 / symbol_count
    lower = compute_kneser_ney_probability(Counter(key[1:] for key in counts), ngram[1:], discount, symbol_count)
    followers = [count for key, count in counts.items() if key[:-1] == ngram[:-1]]
    if not followers:
        return lower
    return (max(counts[ngram] - discount, 0) + discount * len(followers) * lower) / sum(followers)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_language_model_equals_the_kneser_ney_recursion(order):
    rng = np.random.default_rng(order)
    sequences = [rng.integers(5, size=length) for length in (60, 0, 40, 30)]
    index = NgramIndex(np.concatenate(sequences), np.cumsum([0, *map(len, sequences)]), 6, order)
    counts = Counter(ngram for sequence in sequences[:3] for ngram in list_ngrams(sequence, order))
    probabilities = [
        compute_kneser_ney_probability(counts, ngram, 0.75, 6) for ngram in list_ngrams(sequences[3], order)
    ]
    train, test = index.get_positions(np.arange(3)), index.get_positions(np.array([3]))
    for _ in range(2):  # the first call must clear its counts
        assert index.compute_log_likelihood(train, test, 0.75) == pytest.approx(np.log(probabilities).sum())


def test_lambda_g_approaches_the_kl_divergence():
    rng = np.random.default_rng(0)
    author, population = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    sequences = [rng.choice(3, 9000, p=rates) for rates in (author, author, population, population)]
    index = NgramIndex(np.concatenate(sequences), 9000 * np.arange(5), 3, 2)
    score = compute_lambda_g(index, np.array([0]), np.array([1]), np.array([2, 3]), GrammarConfig())
    assert score == pytest.approx(author @ np.log(author / population), abs=0.03)


def test_partial_correlation_equals_a_regression_without_the_excluded_references():
    features = csr_array(np.random.default_rng(0).random((20, 50), np.float32))
    model = BackgroundModel.fit(features, 0.3, 0.25)
    trial = TrialRows(np.array([0]), np.array([1]), np.arange(6), np.array([7]))
    actual = model.score_trials(features, [trial], np.ones(20), np.arange(20)).similarities[0, 1]
    kernel = model.profiles @ model.profiles.T + 1
    residual = kernel[:2, :2] - kernel[:2, 6:] @ np.linalg.solve(kernel[6:, 6:] + 0.3 * np.eye(14), kernel[6:, :2])
    assert actual == pytest.approx(residual[0, 1] / np.sqrt(residual[0, 0] * residual[1, 1]), abs=1e-4)


def test_a_mismatch_moves_the_ratio_toward_one():
    ratios = np.exp(discount_log_ratios(np.log([100, 100, 0.01, 100, 1]), np.array([0, 0.1, 0.1, 0.5, 0.3])))
    np.testing.assert_allclose(ratios, [100, 1 / 0.109, 0.109, 1, 1])
