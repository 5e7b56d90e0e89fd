"""N-gram features for M-DGEA. A name or a rare term identifies an author, and a sentence vector loses it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.encoders.ngrams import NgramEncoder
from authorlab.numerics.jit import njit
from authorlab.serialization.records import storable
from dgea.mixture.config import FeatureConfig, Features

type NgramKind = Literal["words", "characters"]


@storable("dgea.NgramLanguageModel")
@dataclass(frozen=True)
class NgramLanguageModel:
    """Each author as the Dirichlet-smoothed multinomial (cₐ + μp) / (Σcₐ + μ) over n-grams.

    cₐ sums the TF-IDF weights of the author's decayed texts, p is the distribution over all texts, and μ is the
    median Σcₐ.

    Attributes:
        kind: The unit of the n-grams.
        ngram_length: The longest n-gram.
        keys: The n-grams' hashes.
        idf: Their inverse document frequencies.
        log_ratios: log(1 + cₐ / μp), (n-grams, authors).
        log_normalizers: log(1 + Σcₐ / μ), (authors,).
        mixture_floor: The constant of the feature log(floor + Σ x² cₐ / μp), which only models of format 3 have.
    """

    kind: NgramKind
    ngram_length: int
    keys: np.ndarray
    idf: np.ndarray
    log_ratios: csr_array
    log_normalizers: np.ndarray
    mixture_floor: float | None

    @classmethod
    def fit(cls, kind: NgramKind, data: Corpus, text_weights: csr_array, config: FeatureConfig) -> NgramLanguageModel:
        """Fit to the texts of `data` under `text_weights`, (authors, texts)."""
        ngram_length = config.word_ngram_length if kind == "words" else config.character_ngram_length
        encoder = _build_encoder(kind, ngram_length)
        counts = encoder.prepare(data, "cpu")
        encoder.fit(counts, data)
        encoder.keys_ = [encoder.keys_[0][: config.max_ngram_count]]
        encoder.idf_ = encoder.idf_[: config.max_ngram_count]
        tfidf = encoder.transform(counts, data).tocsr()
        author_weights = csr_array(text_weights.astype(np.float32) @ tfidf)
        ngram_totals = tfidf.sum(axis=0, dtype=float)
        author_totals = author_weights.sum(axis=1)
        prior_mass = np.median(author_totals[author_totals > 0])
        pseudo_counts = (prior_mass * ngram_totals / ngram_totals.sum()).astype(np.float32)
        author_weights.data = np.log1p(author_weights.data / pseudo_counts[author_weights.indices])
        return cls(
            kind=kind,
            ngram_length=ngram_length,
            keys=encoder.keys_[0],
            idf=encoder.idf_,
            log_ratios=author_weights.T.tocsr(),
            log_normalizers=np.log1p(author_totals / prior_mass),
            mixture_floor=None,
        )

    def encode_texts(self, data: Corpus) -> csr_array:
        """Return the TF-IDF weights of `data`, (texts, n-grams)."""
        return self._encoder.transform(self._encoder.prepare(data, "cpu"), data)

    def compute_features(self, tfidf: csr_array, log_outputs: np.ndarray) -> Features:
        """Compute the features, each (texts, authors).

        Args:
            tfidf: The result x of `encode_texts`.
            log_outputs: The logarithm of each author's recent number of texts.

        Returns:
            Under the name `kind`, the log-likelihood ratio against p. Under `_by_output`, its product with
            `log_outputs`.
        """
        log_likelihoods = np.outer(-tfidf.sum(axis=1), self.log_normalizers).astype(np.float32, copy=False)
        log_ratios = self.log_ratios
        _add_product(
            (tfidf.indptr, tfidf.indices, tfidf.data),
            (log_ratios.indptr, log_ratios.indices, log_ratios.data),
            log_likelihoods,
        )
        features = {self.kind: log_likelihoods, f"{self.kind}_by_output": log_likelihoods * log_outputs}
        if self.mixture_floor is not None:
            features[f"{self.kind}_mixture"] = np.log(self.mixture_floor + (tfidf**2 @ self._ratios).toarray())
        return features

    @cached_property
    def _ratios(self) -> csr_array:
        return self.log_ratios.expm1()

    @cached_property
    def _encoder(self) -> NgramEncoder:
        encoder = _build_encoder(self.kind, self.ngram_length)
        encoder.keys_ = [self.keys]
        encoder.idf_ = self.idf
        return encoder


def _build_encoder(kind: NgramKind, ngram_length: int) -> NgramEncoder:
    return NgramEncoder(
        words=ngram_length if kind == "words" else 0,
        characters=ngram_length if kind == "characters" else 0,
        shapes=0,
        masked=0,
        min_documents=1,
        weighting="tfidf",
        names=True,
        layout=False,
    )


@njit(nogil=True)
def _add_product(left: tuple[np.ndarray, ...], right: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Add the product of two CSR matrices to the dense `out`. Unsigned indices avoid Numba's wraparound check."""
    indptr, ngrams, weights = left
    ngram_offsets, authors, log_ratios = right
    for text in range(len(out)):
        row = out[text]
        for entry in range(indptr[text], indptr[text + 1]):
            weight, ngram = weights[entry], ngrams[entry]
            for index in range(np.uint64(ngram_offsets[ngram]), np.uint64(ngram_offsets[ngram + 1])):
                row[np.uint32(authors[index])] += weight * log_ratios[index]
