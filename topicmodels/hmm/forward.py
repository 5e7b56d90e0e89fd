"""The forward algorithm of HMM-LDA-AT, vectorised over a block of candidate authors."""

import numpy as np

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import (
    WIDE_LANE_COUNT,
    allocate_aligned,
    broadcast_wide,
    get_pointer,
    load_wide,
    store,
    to_wide_blocks,
)
from topicmodels.gibbs.dirichlet import estimate_distributions
from topicmodels.inference.likelihood import RESCALE_INTERVAL, rescale, to_log
from topicmodels.inference.sampling import InferenceResult


def compute_sequence_log_likelihoods(inference: InferenceResult) -> np.ndarray:
    """Return log p(text | author), of shape (texts, authors), summed over all class sequences.

    Each text's distribution over document topics is fixed at its inferred value.
    """
    priors, sample, texts = inference.priors, inference.sample, inference.new_texts.texts
    assert sample.transitions is not None
    alpha = sample.alpha[priors.doc_topics :]
    bounds = np.array([0, *(group.stop for group in priors.author_groups)])
    transitions = np.ascontiguousarray(estimate_distributions(sample.transitions, np.array(priors.gamma)).T, np.float32)
    arguments = (texts.words, texts.offsets, inference.doc_theta.astype(np.float32), inference.phi, transitions, bounds)
    buffers = allocate_aligned((2, len(transitions), WIDE_LANE_COUNT))
    scores = np.empty((len(inference.new_texts), sample.authors.shape[0]))
    for start in range(0, scores.shape[1], WIDE_LANE_COUNT):
        block = slice(start, start + WIDE_LANE_COUNT)
        counts = sample.authors[block].toarray()
        thetas = np.hstack([estimate_distributions(counts[:, group], alpha[group]) for group in priors.author_groups])
        (theta_block,) = to_wide_blocks(thetas, 1)
        scores[:, block] = to_log(*_run_forward(*arguments, theta_block, *buffers))[:, : len(counts)]
    return scores


@njit(forceinline=True)
def _sum_weighted_rows(rows: np.ndarray, weights: np.ndarray, first: int, last: int) -> object:
    total = broadcast_wide(0)
    for row in range(first, last):
        total += load_wide(rows, row * WIDE_LANE_COUNT) * weights[row]
    return total


@njit(nogil=True, fastmath=True, error_model="numpy")
def _run_forward(
    words: np.ndarray,
    offsets: np.ndarray,
    doc_theta: np.ndarray,
    phi: np.ndarray,
    transition_probabilities: np.ndarray,  # (next class, previous class or start)
    bounds: np.ndarray,  # of each class after the first, among the author topics
    thetas: np.ndarray,  # author topics × authors
    previous_buffer: np.ndarray,  # scratch: classes × authors
    current_buffer: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's likelihood under each author of the block, as mantissas and binary exponents."""
    class_count = len(transition_probabilities)
    doc_topics = doc_theta.shape[1]
    sums = np.empty(WIDE_LANE_COUNT, np.float32)
    products = np.ones((len(doc_theta), WIDE_LANE_COUNT))
    exponents = np.zeros((len(doc_theta), WIDE_LANE_COUNT), np.int64)
    for text in range(len(doc_theta)):
        text_products = get_pointer(products, text * WIDE_LANE_COUNT)
        scale = broadcast_wide(1)
        previous = get_pointer(previous_buffer, 0)
        current = get_pointer(current_buffer, 0)
        for position in range(offsets[text + 1] - offsets[text]):
            probabilities = get_pointer(phi, words[offsets[text] + position] * phi.shape[1])
            document_probability = np.float32(0)
            for topic in range(doc_topics):
                document_probability += doc_theta[text, topic] * probabilities[topic]
            total = broadcast_wide(0)
            for target in range(class_count):
                incoming = get_pointer(transition_probabilities, target * (class_count + 1))
                forward = (
                    _sum_weighted_rows(previous, incoming, 0, class_count) * scale
                    if position
                    else broadcast_wide(incoming[class_count])
                )
                if target:
                    forward *= _sum_weighted_rows(
                        thetas, get_pointer(probabilities, doc_topics), bounds[target - 1], bounds[target]
                    )
                else:
                    forward *= document_probability
                store(current, target * WIDE_LANE_COUNT, forward)
                total += forward
            previous, current, scale = current, previous, 1 / total
            store(sums, 0, total)
            for lane in range(WIDE_LANE_COUNT):
                text_products[lane] *= sums[lane]
            if position % RESCALE_INTERVAL == RESCALE_INTERVAL - 1:
                rescale(products[text], exponents[text])
    return products, exponents
