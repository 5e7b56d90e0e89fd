"""The representations of chunks that the verifier's scores are computed from."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse, vstack

from authorlab.core.corpus import Corpus
from authorlab.encoders.layout import get_texts

type ChunkPair = tuple[np.ndarray, np.ndarray]  # the row indices of a trial's questioned and known chunks


@dataclass(frozen=True)
class ChunkTable:
    """One row per chunk.

    Attributes:
        ngrams: The encoder's features.
        topics: The topic vectors.
        symbols: The content-masked token sequences, as an object array of arrays.
        hashes: A hash of each text.
        lengths: The lengths in characters without layout.
        weights: The weights of the chunks in a trial.
        files: The id of each chunk's file, which is compared only between known chunks.
        outlier_scores: The z-score against the reference population and the foreign probability, (chunks, 2).
    """

    ngrams: csr_array
    topics: csr_array
    symbols: np.ndarray
    hashes: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    files: np.ndarray
    outlier_scores: np.ndarray

    def __len__(self) -> int:
        return len(self.hashes)

    def append(self, other: ChunkTable) -> ChunkTable:
        """Return the rows of this table followed by those of `other`."""
        columns = {}
        for field in fields(self):
            parts = [vars(self)[field.name], vars(other)[field.name]]
            columns[field.name] = vstack(parts, format="csr") if issparse(parts[0]) else np.concatenate(parts)
        return ChunkTable(**columns)


def hash_texts(data: Corpus) -> np.ndarray:
    """Return a 64-bit hash of each text without its layout."""
    return pd.util.hash_array(get_texts(data, False), categorize=False)


def compute_effective_count(weights: np.ndarray) -> float:
    """Return Kish's effective sample size."""
    return weights.sum() ** 2 / (weights @ weights)
