"""The log-likelihoods of new texts under each author, for one sample (thesis, section 5.2)."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array
lazy import torch

from authorlab.numerics.jit import njit
from authorlab.numerics.sparse import compute_sampled_product
from authorlab.utils.devices import to_device, to_numpy
from topicmodels.gibbs.chains_cpu import MAX_INTERLEAVED_CHAINS
from topicmodels.gibbs.dirichlet import compute_topic_totals, estimate_distributions
from topicmodels.inference.sampling import InferenceResult, InferenceSchedule, infer_topic_counts

AUTHORS_PER_BLOCK = 256
CELLS_ON_DEVICE = 1 << 24  # stored entries × authors
CELLS_IN_CACHE = 1 << 14
MIN_LOG_RATIO = -100.0  # smaller arguments would underflow in exp, which is slow
MIN_PROBABILITY = 1e-18  # the product of `RESCALE_INTERVAL` of these does not underflow in float64
RESCALE_INTERVAL = 16  # factors between calls of `rescale`


def estimate_author_thetas(inference: InferenceResult, authors: slice = slice(None)) -> np.ndarray:
    """Return the training authors' distributions over author topics, of shape (authors, author topics)."""
    return estimate_distributions(
        inference.sample.authors[authors], inference.sample.alpha[inference.priors.doc_topics :]
    )


def compute_log_likelihoods(inference: InferenceResult) -> np.ndarray:
    """Return Σᵢ log(π θₐ·φ(wᵢ) + (1 − π) θ̃·φ(wᵢ)), of shape (texts, authors): equations 5.12 and 5.15.

    θ̃ and π are inferred from each text.
    """
    texts, priors, sample = inference.new_texts, inference.priors, inference.sample
    doc_topics = priors.doc_topics
    word_counts = sample.words[texts.word_indices].astype(np.float32)
    beta = priors.beta[texts.word_indices]
    topic_totals = compute_topic_totals(sample, priors)
    document_terms = np.zeros(texts.counts.nnz)
    if doc_topics:
        doc_weights = (1 - inference.author_share) * inference.doc_theta / topic_totals[:doc_topics]
        doc_counts = word_counts[:, :doc_topics].toarray() + beta[:, :1]
        document_terms = compute_sampled_product(texts.counts, doc_weights, doc_counts)
    if inference.device != "cpu":
        return _sum_logs_on_device(inference, document_terms)
    # φ is sparse counts plus β, so a word's probability under all authors costs only the word's non-zero topics.
    author_counts = word_counts[:, doc_topics:]
    count_arrays = (author_counts.indptr.astype(np.int64), author_counts.indices.astype(np.int32), author_counts.data)
    csr_arrays = (texts.counts.indptr.astype(np.int64), texts.counts.indices.astype(np.int32), texts.counts.data)
    shares = inference.author_share.ravel()
    scores = np.empty((len(texts), sample.authors.shape[0]))
    for start in range(0, scores.shape[1], AUTHORS_PER_BLOCK):
        authors = slice(start, start + AUTHORS_PER_BLOCK)
        weights = estimate_author_thetas(inference, authors) / topic_totals[doc_topics:]
        author_terms = _compute_author_terms(*count_arrays, beta, np.ascontiguousarray(weights.T, np.float32))
        scores[:, authors] = to_log(*_multiply_token_probabilities(*csr_arrays, document_terms, author_terms, shares))
    return scores


def _sum_logs_on_device(inference: InferenceResult, document_terms: np.ndarray) -> np.ndarray:
    """Finish `compute_log_likelihoods` in PyTorch, given the second summand for each stored entry of the counts."""
    counts = inference.new_texts.counts
    upload = partial(to_device, device=inference.device)
    phi = upload(inference.phi[:, inference.priors.doc_topics :])
    thetas = upload(estimate_author_thetas(inference).astype(np.float32))
    shares = np.repeat(inference.author_share, np.diff(counts.indptr))
    entries = np.stack([shares, document_terms + MIN_PROBABILITY, counts.data]).astype(np.float32)
    entry_shares, entry_offsets, entry_counts = upload(entries)[..., None]
    words, indptr = upload(counts.indices.astype(np.int64)), upload(counts.indptr.astype(np.int64))
    scores = []
    for block in thetas.split(max(1, CELLS_ON_DEVICE // max(counts.nnz, 1))):
        logs = torch.addcmul(entry_offsets, entry_shares, (phi @ block.T)[words]).log_().mul_(entry_counts)
        scores.append(torch.segment_reduce(logs.double(), "sum", offsets=indptr, unsafe=True))
    return to_numpy(torch.hstack(scores))


@njit(nogil=True, fastmath={"contract"})
def _compute_author_terms(
    indptr: np.ndarray, topics: np.ndarray, counts: np.ndarray, beta: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return (counts + β) @ `weights`, of shape (words, authors), for the CSR counts of the author topics."""
    terms = np.empty((len(beta), weights.shape[1]), np.float32)
    weight_totals = weights.sum(axis=0)
    for word in range(len(terms)):
        word_terms = terms[word]
        for author in range(len(word_terms)):
            word_terms[author] = beta[word, 1] * weight_totals[author]
        for entry in range(indptr[word], indptr[word + 1]):
            row, count = weights[topics[entry]], counts[entry]
            for author in range(len(word_terms)):
                word_terms[author] += count * row[author]
    return terms


@njit(forceinline=True)
def rescale(products: np.ndarray, exponents: np.ndarray) -> None:
    """Move the binary exponents of `products` into `exponents`, which is far cheaper than a logarithm per token."""
    bits = products.view(np.int64)
    for index in range(len(bits)):
        exponent = (bits[index] >> 52) - 1023
        exponents[index] += exponent
        bits[index] -= exponent << 52


def to_log(products: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """Return the logarithm of `products` × 2 ** `exponents`."""
    return np.log(products) + exponents * np.log(2)


@njit(nogil=True, fastmath={"contract", "nsz"})
def _multiply_token_probabilities(
    indptr: np.ndarray,
    words: np.ndarray,
    word_counts: np.ndarray,
    document_terms: np.ndarray,
    author_terms: np.ndarray,
    author_shares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's likelihood under each author, as mantissas and binary exponents."""
    shape = (len(author_shares), author_terms.shape[1])
    products = np.ones(shape)
    exponents = np.zeros(shape, np.int64)
    for text in range(len(author_shares)):
        text_products, factor_count, weight = products[text], 0, author_shares[text]
        for entry in range(indptr[text], indptr[text + 1]):
            row, document_term = author_terms[words[entry]], document_terms[entry] + MIN_PROBABILITY
            for _ in range(int(word_counts[entry])):
                for author in range(len(text_products)):
                    text_products[author] *= weight * row[author] + document_term
                factor_count += 1
                if factor_count % RESCALE_INTERVAL == 0:
                    rescale(text_products, exponents[text])
    return products, exponents


def compute_coauthored_log_likelihoods(inference: InferenceResult, schedule: InferenceSchedule) -> np.ndarray:
    """Return equation 5.13, of shape (texts, authors), in which each candidate has an inferred fictitious co-author."""
    texts, sample = inference.new_texts, inference.sample
    thetas = estimate_author_thetas(inference)
    scores = np.empty((len(texts), len(thetas)))
    for start in range(0, len(thetas), MAX_INTERLEAVED_CHAINS):
        candidates = thetas[start : start + MAX_INTERLEAVED_CHAINS]
        # Common random numbers reduce the variance of the differences between candidates.
        keys = np.full(len(candidates), inference.key)
        inferred = infer_topic_counts(texts, inference.priors, [sample] * len(candidates), keys, schedule, candidates)
        for author, (theta, counts) in enumerate(zip(candidates, inferred), start):
            mixtures = (theta + estimate_distributions(counts, sample.alpha)) / 2
            probabilities = compute_sampled_product(texts.counts, mixtures, inference.phi)
            terms = texts.counts.data * np.log(probabilities + MIN_PROBABILITY)
            scores[:, author] = csr_array((terms, texts.counts.indices, texts.counts.indptr), texts.counts.shape).sum(
                axis=1
            )
    return scores


def add_posterior(total: np.ndarray, scores: np.ndarray) -> None:
    """Set `total` to logaddexp(`total`, log_softmax(`scores`)), using only functions that NumPy vectorises."""
    block_size = max(1, CELLS_IN_CACHE // total.shape[1])
    for start in range(0, len(total), block_size):
        current, logs = total[start : start + block_size], scores[start : start + block_size]
        logs = logs - logs.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(np.maximum(logs, MIN_LOG_RATIO)).sum(axis=1, keepdims=True))
        current[:] = np.maximum(current, logs) + np.log(1 + np.exp(np.maximum(-np.abs(current - logs), MIN_LOG_RATIO)))
