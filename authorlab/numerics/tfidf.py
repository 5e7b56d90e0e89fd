"""TF-IDF weighting, shared by the encoders, the keyword tables and the recommenders."""

import numpy as np
from scipy.sparse import csr_array


def count_document_frequencies(counts: csr_array) -> np.ndarray:
    """Return the number of documents that contain each term, for `counts` of shape (documents, terms)."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def compute_idf(document_frequencies: np.ndarray, document_count: int | np.integer, *, smooth: bool) -> np.ndarray:
    """Compute the inverse document frequency of each term.

    Args:
        document_frequencies: The number d of documents that contain each term.
        document_count: The total number n of documents.
        smooth: Whether to use 1 + log((1 + n) / (1 + d)), as scikit-learn does. Otherwise the result is
            log((1 + n) / max(d, 1)), which is near zero for a term that every document contains.

    Returns:
        An array with the shape of `document_frequencies`.
    """
    if smooth:
        return np.log((1 + document_count) / (1 + document_frequencies)) + 1
    return np.log((1 + document_count) / document_frequencies.clip(1))


def compute_sublinear_tf(counts: np.ndarray) -> np.ndarray:
    """Return 1 + log(count) for positive `counts`."""
    return 1 + np.log(counts)


def compute_tfidf(counts: csr_array, idf: np.ndarray) -> csr_array:
    """Return the unnormalised float32 weights (1 + log count) × `idf`, for `counts` of shape (documents, terms)."""
    weights = compute_sublinear_tf(counts.data) * idf[counts.indices]
    return csr_array((weights.astype(np.float32, copy=False), counts.indices, counts.indptr), counts.shape)
