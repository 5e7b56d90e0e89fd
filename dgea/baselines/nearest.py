"""The standard affinity of reviewer matching: the similarity of a paper to a reviewer's nearest own papers."""

from dataclasses import dataclass, field
from typing import override

import numpy as np
from pydantic import PositiveInt
from scipy.sparse import csr_array

from authorlab.core.capabilities import AuthorScores, AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.numerics.jit import njit
from authorlab.numerics.rows import iter_row_blocks
from authorlab.splits.duplicates import drop_duplicate_texts
from authorlab.tasks.ranking import unit_rows


@dataclass
class Nearest(Model, AuthorScores, AuthorVectors):
    """score(text, a) = the mean cosine of the text to the nearest texts of author a.

    Attributes:
        neighbours: The number of nearest texts. An author with fewer uses all of theirs.
        vectors_: The unit vectors of the training texts, (texts, dimensions).
        author_texts_: The indicator matrix, (authors, texts).
    """

    neighbours: PositiveInt
    vectors_: np.ndarray = field(init=False)
    author_texts_: csr_array = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = drop_duplicate_texts(data)
        self.vectors_ = unit_rows(data.features)
        self.author_texts_ = data.authorship.T.tocsr()

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        return compute_nearest_cosines(data.features, self.vectors_, self.author_texts_, self.neighbours)

    @override
    def author_vectors(self) -> np.ndarray:
        return self.author_texts_ @ self.vectors_ / np.diff(self.author_texts_.indptr)[:, None]


def compute_nearest_cosines(
    queries: np.ndarray, vectors: np.ndarray, author_texts: csr_array, neighbor_count: int
) -> np.ndarray:
    """Average each query's highest cosines with each author's texts.

    Args:
        queries: The query vectors, (queries, dimensions).
        vectors: The texts' unit vectors, (texts, dimensions).
        author_texts: A matrix (authors, texts), whose stored entries are the authors' texts.
        neighbor_count: The maximum number of cosines per author.

    Returns:
        The means, (queries, authors).
    """
    scores = np.empty((len(queries), author_texts.shape[0]), np.float32)
    vectors = vectors.astype(np.float32, copy=False)
    for rows in iter_row_blocks(len(queries), len(vectors)):
        cosines = unit_rows(queries[rows]) @ vectors.T
        _average_top_k(cosines, author_texts.indptr, author_texts.indices, neighbor_count, scores[rows])
    return scores


@njit(nogil=True)
def _average_top_k(cosines: np.ndarray, indptr: np.ndarray, indices: np.ndarray, count: int, out: np.ndarray) -> None:
    top = np.empty(min(count, cosines.shape[1]), np.float32)
    for query, row in enumerate(cosines):
        for author in range(len(indptr) - 1):
            size = min(count, indptr[author + 1] - indptr[author])
            top[:size] = -2  # below every cosine
            for entry in range(indptr[author], indptr[author + 1]):
                cosine = row[indices[entry]]
                position = size - 1
                if cosine > top[position]:
                    while position and top[position - 1] < cosine:
                        top[position] = top[position - 1]
                        position -= 1
                    top[position] = cosine
            out[query, author] = top[:size].mean()
