"""The sufficient statistics of document vectors for a diagonal Gaussian per author and period."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus, Source, build_authorship_matrix
from authorlab.core.trajectories import Trajectories
from authorlab.splits.duplicates import find_first_copies
lazy from dgea.moments import compute_group_moments


@dataclass(frozen=True)
class SufficientStatistics:
    """One row per author and active period, sorted by author and period.

    Attributes:
        authors: The author names.
        offsets: Author `a` has the rows `offsets[a]:offsets[a + 1]`.
        period: The period of each row.
        count: The number of distinct documents, (rows,).
        mean: Their mean, (rows, dimensions).
        scatter: The sum of their squared deviations from the mean, (rows, dimensions).
        membership: The indicator matrix, (rows, documents).
    """

    authors: pd.Index
    offsets: np.ndarray
    period: np.ndarray
    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    membership: csr_array

    @classmethod
    def from_corpus(cls, data: Corpus) -> SufficientStatistics:
        """Summarise the encoded `data`. An author's duplicate texts within a period count once."""
        is_first_copy = find_first_copies(data, per_period=True)
        documents, authors = data.link_rows[is_first_copy], data.link_authors[is_first_copy]
        periods = get_periods(data)[documents]
        order = np.lexsort((periods, authors))
        documents, authors, periods = documents[order], authors[order], periods[order]
        starts = np.flatnonzero((np.diff(authors, prepend=-1) != 0) | (np.diff(periods, prepend=0) != 0))
        indptr = np.append(starts, len(documents))
        membership = csr_array((np.ones(len(documents)), documents, indptr), shape=(len(starts), len(data)))
        count = np.diff(indptr).astype(np.float32)
        mean, scatter = _compute_moments(data.features, documents, indptr)
        offsets = np.searchsorted(authors[starts], np.arange(len(data.authors) + 1))
        return cls(data.authors, offsets, periods[starts], count, mean, scatter, membership)

    @classmethod
    def from_arrays(cls, vectors: ArrayLike, authors: ArrayLike, periods: ArrayLike) -> SufficientStatistics:
        """Summarise `vectors`, (documents, dimensions), given each document's author and integer period."""
        periods = np.asarray(periods)
        if len(fractional := periods[periods != np.round(periods)]):
            raise ValueError(f"periods must be integers, and contains {fractional[0]}")
        author_indices, names = pd.factorize(np.asarray(authors), sort=True)
        rows = pd.DataFrame({"period": periods.astype(np.int32)})
        authorship = build_authorship_matrix(np.arange(len(rows)), author_indices, (len(rows), len(names)))
        return cls.from_corpus(Corpus(rows, pd.Index(names), authorship, Source(rows, len(rows)), np.asarray(vectors)))

    @property
    def lengths(self) -> np.ndarray:
        """Each author's number of rows."""
        return np.diff(self.offsets)

    @property
    def first_rows(self) -> np.ndarray:
        """The index of each author's first row."""
        return self.offsets[:-1]

    @property
    def last_rows(self) -> np.ndarray:
        """The index of each author's last row."""
        return self.offsets[1:] - 1

    @property
    def gaps(self) -> np.ndarray:
        """The number of periods since the author's previous row, or 0 for their first."""
        gaps = np.diff(self.period, prepend=0).astype(np.float32)
        gaps[self.first_rows] = 0
        return gaps

    def repeat_for_rows(self, author_values: np.ndarray) -> np.ndarray:
        """Repeat each author's element of `author_values` for each of their rows."""
        return np.repeat(author_values, self.lengths, axis=0)

    def sum_by_author(self, row_values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum `row_values` over each author's rows, optionally under row `weights`."""
        row_count = len(self.count)
        weights = np.ones(row_count, np.float32) if weights is None else weights
        return csr_array((weights, np.arange(row_count), self.offsets), (len(self.authors), row_count)) @ row_values

    def accumulate_rows(self, row_values: np.ndarray, decay: float) -> np.ndarray:
        """Return the cumulative sums of `row_values` within each author, with the factor `decay` per period."""
        sums = row_values.copy()
        factors = (decay**self.gaps).reshape(-1, *[1] * (row_values.ndim - 1))
        lengths = self.lengths
        for step in range(1, lengths.max(initial=0)):
            rows = self.first_rows[lengths > step] + step
            sums[rows] += factors[rows] * sums[rows - 1]
        return sums

    def pool_periods(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each author's count, (authors, 1), and their mean and biased variance over all periods."""
        count = self.sum_by_author(self.count)[:, None]
        mean = self.sum_by_author(self.mean, self.count) / count
        between_scatter = self.sum_by_author((self.mean - self.repeat_for_rows(mean)) ** 2, self.count)
        return count, mean, (self.sum_by_author(self.scatter) + between_scatter) / count

    def to_trajectories(
        self, mean: np.ndarray, variance: np.ndarray, uncertainty: np.ndarray, drift: np.ndarray | None = None
    ) -> Trajectories:
        """Combine these rows with a model's estimates, whose shapes `Trajectories` documents."""
        return Trajectories(
            authors=self.authors,
            starts=self.offsets,
            period=self.period,
            count=self.count,
            mean=mean,
            variance=variance,
            uncertainty=uncertainty,
            drift=drift,
            observed=self.mean,
            scatter=self.scatter.sum(axis=1),
        )


def get_periods(data: Corpus) -> np.ndarray:
    """Return each row's period, or zeros if `data` has no times."""
    return data.rows["period"].to_numpy() if "period" in data.rows else np.zeros(len(data), np.int32)


def compute_mean_variance(vectors: np.ndarray) -> float:
    """Return the mean over dimensions of the variance of `vectors`, kept positive even if they are constant."""
    mean_square = float(np.mean(vectors[:1000] ** 2)) or 1.0
    _, scatter = _compute_moments(vectors, np.arange(len(vectors)), np.array([0, len(vectors)]))
    return max(float(scatter.mean()) / len(vectors), 1e-6 * mean_square)


def _compute_moments(vectors: np.ndarray, rows: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Call `compute_group_moments` with fixed types, so that it is compiled once."""
    return compute_group_moments(np.require(vectors, np.float32, "C"), rows.astype(np.int64), indptr.astype(np.int64))
