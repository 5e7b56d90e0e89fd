"""Sufficient statistics of text vectors by author and period, for change detection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.core.trajectories import Trajectories
from authorlab.splits.groups import get_duplicate_ids


@dataclass(frozen=True)
class Panel:
    """One cell per author and active period, sorted by author and then by period.

    Attributes:
        authors: The author names.
        author: The author index of each cell, (cells,).
        period: The period of each cell, (cells,).
        count: The number of distinct texts, (cells,).
        mean: The mean of their vectors, (cells, dimensions).
        scatter: The sum of their squared distances from `mean`, (cells,).
        membership: The indicator matrix, (cells, texts), or None if the texts are unavailable.
    """

    authors: pd.Index
    author: np.ndarray
    period: np.ndarray
    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    membership: csr_array | None = None

    @classmethod
    def from_corpus(cls, texts: Corpus) -> Panel:
        """Summarise encoded `texts`. Duplicates within a cell count once."""
        rows = texts.link_rows
        duplicate_ids = get_duplicate_ids(texts)[rows]
        links = pd.DataFrame(
            {
                "author": texts.link_authors,
                "period": texts.rows["period"].to_numpy()[rows],
                "text": np.where(duplicate_ids < 0, -1 - rows, duplicate_ids),
            },
            index=rows,
        )
        links = links.drop_duplicates().sort_values(["author", "period"], kind="stable")
        cell_starts = np.flatnonzero(~links.duplicated(["author", "period"]))
        indptr = np.append(cell_starts, len(links))
        membership = csr_array((np.ones(len(links), np.float32), links.index, indptr), (len(cell_starts), len(texts)))
        center = texts.features.mean(axis=0)  # avoids cancellation in the difference of squares
        centered = texts.features - center
        count = np.diff(indptr)
        mean = membership @ centered / count[:, None].astype(np.float32)
        scatter = membership @ np.einsum("td,td->t", centered, centered) - count * np.einsum("cd,cd->c", mean, mean)
        author, period = links[["author", "period"]].to_numpy()[cell_starts].T
        return cls(texts.authors, author, period, count, mean + center, scatter.clip(0), membership)

    @classmethod
    def from_trajectories(cls, trajectories: Trajectories) -> Panel:
        """Use the sample statistics in `trajectories`, or the model's estimates if it stores none."""
        mean = trajectories.mean if trajectories.observed is None else trajectories.observed
        scatter = trajectories.scatter
        if scatter is None:
            scatter = trajectories.count * trajectories.variance.sum(axis=1)
        count = trajectories.count.astype(int)
        return cls(trajectories.authors, trajectories.author, trajectories.period, count, mean, scatter)

    @property
    def period_indices(self) -> np.ndarray:
        """Each cell's index among the sorted distinct periods."""
        return np.unique(self.period, return_inverse=True)[1]

    def get_author_cells(self, author: int) -> slice:
        """Return the cells of the author with index `author`."""
        return slice(*np.searchsorted(self.author, [author, author + 1]))

    def get_author_texts(self, author: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the corpus rows of the author with index `author` in order of period, and the cell of each."""
        assert self.membership is not None
        cells = self.get_author_cells(author)
        indptr = self.membership.indptr
        rows = self.membership.indices[indptr[cells.start] : indptr[cells.stop]]
        return rows, np.repeat(np.arange(cells.start, cells.stop), self.count[cells])

    def subtract_author_means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Subtract from `values`, (cells, dimensions), each author's mean under the cell `weights`."""
        fractions = weights / np.bincount(self.author, weights).clip(1e-30)[self.author]
        return values - (build_group_matrix(self.author, fractions) @ values)[self.author]


def build_group_matrix(groups: np.ndarray, weights: np.ndarray) -> csr_array:
    """Return the matrix, (groups, rows), that sums the rows of an array by their `groups` under `weights`."""
    return csr_array((weights.astype(np.float32), (groups, np.arange(len(groups)))))
