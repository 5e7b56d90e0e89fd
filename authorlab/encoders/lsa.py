"""Latent semantic analysis."""

from dataclasses import dataclass, field
from typing import override

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.encoders.tokenizer import Tokens
from authorlab.encoders.tokens import sort_by_frequency, tokenize_corpus
from authorlab.numerics.tfidf import compute_idf, compute_tfidf, count_document_frequencies
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.errors import UserError


@dataclass
class LSA(Encoder):
    """Unit vectors from a truncated SVD of the TF-IDF matrix (Deerwester et al., 1990).

    Attributes:
        dimensions: The number of singular vectors.
        min_documents: The minimum number of training texts that contain a word.
        max_words: The maximum vocabulary size, by document frequency.
        oversampling: The extra dimensions of the randomised SVD.
        power_iterations: The power iterations of the randomised SVD.
        words_: The vocabulary.
        idf_: Each word's inverse document frequency.
        basis_: The right singular vectors, of shape (words, dimensions).
    """

    dimensions: PositiveInt
    min_documents: PositiveInt
    max_words: PositiveInt
    oversampling: NonNegativeInt = 10
    power_iterations: NonNegativeInt = 4
    words_: pd.Index = field(init=False)
    idf_: np.ndarray = field(init=False)
    basis_: np.ndarray = field(init=False)

    @override
    def prepare(self, data: Corpus, accelerator: str) -> Tokens:
        return tokenize_corpus(data)

    @override
    def fit(self, prepared: Tokens, data: Corpus) -> None:
        frequencies = count_document_frequencies(prepared.count_words())
        is_word = np.array([word[0].isalnum() for word in prepared.words.tolist()], bool)
        mask = is_word & (frequencies >= min(self.min_documents, len(data)))
        if not mask.any():
            raise UserError("no word is in enough training texts; lower encoder.min_documents")
        self.words_ = sort_by_frequency(prepared.words, frequencies, mask)[: self.max_words]
        self.idf_ = compute_idf(frequencies[prepared.words.get_indexer(self.words_)], len(data), smooth=True)
        self.basis_ = compute_principal_directions(
            self._compute_tfidf(prepared), self.dimensions, self.oversampling, self.power_iterations
        )

    @override
    def transform(self, prepared: Tokens, data: Corpus) -> np.ndarray:
        return unit_rows(self._compute_tfidf(prepared) @ self.basis_)

    def _compute_tfidf(self, tokens: Tokens) -> csr_array:
        weights = compute_tfidf(tokens.restrict_vocabulary(self.words_).count_words(), self.idf_)
        weights.data /= np.repeat(np.sqrt(weights.power(2).sum(axis=1)), np.diff(weights.indptr))
        return weights


def compute_principal_directions(
    matrix: csr_array, count: int, oversampling: int = LSA.oversampling, power_iterations: int = LSA.power_iterations
) -> np.ndarray:
    """Compute the leading right singular vectors by subspace iteration, which factorises only small Gram matrices.

    Args:
        matrix: A sparse matrix of shape (rows, columns).
        count: The number of vectors.
        oversampling: The extra dimensions of the subspace.
        power_iterations: The iterations after the first.

    Returns:
        An array of shape (columns, `count`), or with fewer columns if the rank of `matrix` is lower.
    """
    subspace_size = min(count + oversampling, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], subspace_size), np.float32)
    for _ in range(power_iterations + 1):
        subspace = (matrix.T @ (matrix @ basis)).astype(np.float64)
        eigenvalues, eigenvectors = np.linalg.eigh(subspace.T @ subspace)
        is_nonzero = eigenvalues > 1e-12 * eigenvalues[-1]
        basis = (subspace @ (eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))).astype(np.float32)
    projected = matrix @ basis
    _, rotation = np.linalg.eigh(projected.T @ projected)
    return basis @ rotation[:, ::-1][:, :count]
