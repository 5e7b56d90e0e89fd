"""Score new texts against authors by the negated Hellinger distance under one sample. Higher is closer."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import WIDE_LANE_COUNT, get_pointer, load_wide, store, to_wide_blocks
from topicmodels.inference.likelihood import estimate_author_thetas
from topicmodels.inference.sampling import InferenceResult

MIN_SCORE = -1.0  # the Hellinger distance is at most 1


def score_by_author_distance(inference: InferenceResult) -> np.ndarray:
    """Return −H(θ̃ᴬ, θ_a), of shape (texts, authors): equation 5.11."""
    return -np.sqrt((1 - np.sqrt(inference.author_theta) @ np.sqrt(estimate_author_thetas(inference)).T).clip(0))


def score_by_document_distance(inference: InferenceResult, authorship: csr_array) -> np.ndarray:
    """Return −H(θ̃ᴰ, θ_d) averaged over each author's training texts, of shape (texts, authors): equation 5.10.

    A training text's √θ is proportional to √α except at the few topics that it uses, so a pair costs only those.
    """
    counts, alpha = inference.sample.documents, inference.sample.alpha[: inference.priors.doc_topics]
    excess = (np.sqrt(counts.data + alpha[counts.indices]) - np.sqrt(alpha)[counts.indices]).astype(np.float32)
    scales = ((counts.sum(axis=1) + alpha.sum()) ** -0.5).astype(np.float32)
    roots = np.sqrt(inference.doc_theta)
    texts_by_author = authorship.T.tocsr()
    blocks = to_wide_blocks(np.column_stack([roots, roots @ np.sqrt(alpha)]))
    sums = _sum_distances(
        texts_by_author.indptr, texts_by_author.indices, counts.indptr, counts.indices, excess, scales, blocks
    )
    texts = np.diff(texts_by_author.indptr)
    return np.where(texts > 0, -sums[:, : len(roots)].T / texts.clip(1), MIN_SCORE)


@njit(nogil=True, fastmath=True)
def _sum_distances(
    author_offsets: np.ndarray,
    texts: np.ndarray,
    indptr: np.ndarray,
    topics: np.ndarray,
    excess: np.ndarray,
    scales: np.ndarray,
    blocks: np.ndarray,  # the new texts' √θ, then its product with √α
) -> np.ndarray:
    """Return the summed distances to each author's texts, of shape (authors, padded new texts)."""
    sums = np.zeros((len(author_offsets) - 1, len(blocks) * WIDE_LANE_COUNT))
    squares = np.empty(WIDE_LANE_COUNT, np.float32)
    topic_pointer = get_pointer(topics, 0)
    excess_pointer = get_pointer(excess, 0)
    for block, roots in enumerate(blocks):
        for author in range(len(sums)):
            author_sums = get_pointer(sums, author * sums.shape[1] + block * WIDE_LANE_COUNT)
            for text in texts[author_offsets[author] : author_offsets[author + 1]]:
                overlap = load_wide(roots, roots.size - WIDE_LANE_COUNT)
                for entry in range(indptr[text], indptr[text + 1]):
                    overlap += load_wide(roots, topic_pointer[entry] * WIDE_LANE_COUNT) * excess_pointer[entry]
                store(squares, 0, 1 - overlap * scales[text])
                for lane in range(WIDE_LANE_COUNT):
                    author_sums[lane] += np.sqrt(max(squares[lane], np.float32(0)))
    return sums
