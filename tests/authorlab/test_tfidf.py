"""TF-IDF weights against scikit-learn."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer

from authorlab.numerics.tfidf import compute_idf, compute_tfidf, count_document_frequencies


def test_smooth_weights_equal_scikit_learn():
    counts = csr_array(np.random.default_rng(0).poisson(0.7, (30, 12)).astype(np.float32))
    idf = compute_idf(count_document_frequencies(counts), 30, smooth=True)
    expected = TfidfTransformer(norm=None, sublinear_tf=True).fit_transform(counts)
    np.testing.assert_allclose(compute_tfidf(counts, idf).toarray(), expected.toarray(), rtol=1e-5)


def test_unsmoothed_idf_is_finite_for_an_absent_term():
    np.testing.assert_allclose(compute_idf(np.array([0, 1, 9]), 9, smooth=False), np.log([10, 10, 10 / 9]))
