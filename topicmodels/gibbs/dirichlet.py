"""Counts under Dirichlet priors: posterior means, marginal likelihoods, and maximum-likelihood priors."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaln, digamma, gammaln

from topicmodels.gibbs.problem import Priors, Problem, Sample


def estimate_distributions(counts: csr_array | np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return the posterior mean (counts + α) / Σ(counts + α) of each row of `counts`."""
    weights = (counts if isinstance(counts, np.ndarray) else counts.toarray()) + alpha
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def compute_topic_totals(sample: Sample, priors: Priors) -> np.ndarray:
    """Return each topic's number of tokens plus Σβ, which is the denominator of φ."""
    return sample.topic_token_counts + priors.beta_totals


def estimate_phi(sample: Sample, priors: Priors, words: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return φ, the probability of each of `words` in each topic, of shape (words, topics)."""
    probabilities = sample.words[words].astype(np.float32).toarray()
    probabilities += priors.beta[words].take(priors.beta_columns, axis=1)
    probabilities /= compute_topic_totals(sample, priors).astype(np.float32)
    return probabilities


def sum_log_rising_factorials(start: np.ndarray | float, count: np.ndarray) -> float:
    """Return Σ log(Γ(`start` + `count`) / Γ(`start`))."""
    return float(np.sum(gammaln(start + count) - gammaln(start)))


def compute_dirichlet_log_likelihood(counts: csr_array, alpha: np.ndarray) -> float:
    """Return the log-probability of sequences with these `counts`, each row with its distribution from Dir(α)."""
    if not len(alpha):
        return 0.0
    numerator = sum_log_rising_factorials(alpha[counts.indices], counts.data)
    return numerator - sum_log_rising_factorials(alpha.sum(), counts.sum(axis=1))


def compute_word_log_likelihood(sample: Sample, priors: Priors) -> float:
    """Return log p(words | assignments), with φ integrated out."""
    cells = sample.words.tocoo()
    beta = priors.beta[cells.row, priors.beta_columns[cells.col]].astype(float)
    return sum_log_rising_factorials(beta, cells.data) - sum_log_rising_factorials(
        priors.beta_totals, sample.topic_token_counts
    )


def compute_log_joint(problem: Problem, sample: Sample) -> float:
    """Return log p(words, assignments), with θ, φ and π integrated out."""
    priors, texts = problem.priors, problem.texts
    doc_alpha, author_alpha = np.split(sample.alpha, [priors.doc_topics])
    doc_words = sample.documents.sum(axis=1)
    author_words = texts.lengths - doc_words
    total = compute_dirichlet_log_likelihood(sample.documents, doc_alpha) + compute_dirichlet_log_likelihood(
        sample.authors, author_alpha
    )
    if priors.doc_topics and priors.author_topics:
        total += np.sum(betaln(priors.delta[0] + doc_words, priors.delta[1] + author_words) - betaln(*priors.delta))
    return (
        total + compute_word_log_likelihood(sample, priors) - float(author_words @ np.log(texts.author_counts.clip(1)))
    )


def optimize_alpha(counts: csr_array, alpha: np.ndarray, step_count: int, min_alpha: float) -> np.ndarray:
    """Move `alpha` toward its maximum-likelihood value for the rows of `counts`, by Minka's fixed-point iteration."""
    if not counts.nnz:
        return alpha
    keys, frequencies = np.unique(counts.data.astype(np.int64) * len(alpha) + counts.indices, return_counts=True)
    values, topics = np.divmod(keys, len(alpha))
    row_totals, total_frequencies = np.unique(counts.sum(axis=1), return_counts=True)
    for _ in range(step_count):
        terms = frequencies * (digamma(values + alpha[topics]) - digamma(alpha[topics]))
        denominator = total_frequencies @ (digamma(row_totals + alpha.sum()) - digamma(alpha.sum()))
        alpha = np.maximum(alpha * np.bincount(topics, terms, len(alpha)) / denominator, min_alpha)
    return alpha
