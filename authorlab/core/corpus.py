"""The data type that data sets produce, and that splitters, encoders, models and tasks consume."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.utils.errors import UserError


@dataclass(eq=False)
class Source:
    """The state that every subset of one data set shares.

    Attributes:
        rows: All rows of the data set.
        rows_read: The number of rows in the file, before any was dropped or filtered.
        checksum: A hash of the parsed content.
        period: The unit of `rows["period"]`: `year`, `quarter` or `month`.
        attributes: A row of attributes per author name. It may describe authors who have no row.
        items: A text per item name. It may describe items that have no row.
        columns: The user's columns from which each canonical column was read.
        metadata: The user's columns that have no role, at the positions that `rows["row"]` gives, or None.
        dropped: The number of dropped rows, by reason.
        cache: The values that `Corpus.cached` has computed.
    """

    rows: pd.DataFrame
    rows_read: int
    checksum: str = ""
    period: str = "year"
    attributes: pd.DataFrame | None = None
    items: pd.Series | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)
    cache: dict[Hashable, Any] = field(default_factory=dict)
    metadata: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents or ratings, with their authors.

    Attributes:
        rows: A table that always has `row`, the position in the file that was read, and where the data has them: `id`,
            `text`, `period` (consecutive periods differ by one), `timestamp` (seconds since 1970, or the number itself
            where times are plain years or steps), `label`, `item`, `rating`, `same` (1, 0 or NaN), `split`, `group`,
            `problem`, `changes` and `vector`. Its index is the position in `source.rows`.
        authors: The names of the authors who have a row here. Indices differ between subsets, so match by name.
        authorship: A Boolean matrix of shape (rows, authors). A stored entry is called a link.
        source: The data set of which this is a subset.
        features: The encoder's output, indexable by an array of row positions, or None before encoding.
    """

    rows: pd.DataFrame
    authors: pd.Index
    authorship: csr_array
    source: Source
    features: Any = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> np.ndarray:
        """The user's id of each row, or else its one-based position in the file."""
        return self.rows["id"].to_numpy() if "id" in self.rows else self.rows["row"].to_numpy() + 1

    @property
    def link_rows(self) -> np.ndarray:
        """The row position of each link."""
        return np.repeat(np.arange(len(self)), np.diff(self.authorship.indptr))

    @property
    def link_authors(self) -> np.ndarray:
        """The author index of each link."""
        return self.authorship.indices

    @property
    def first_authors(self) -> np.ndarray:
        """The index of each row's first author, or -1 for a row without an author."""
        has_author = np.diff(self.authorship.indptr) > 0
        indices = np.full(len(self), -1)
        indices[has_author] = self.link_authors[self.authorship.indptr[:-1][has_author]]
        return indices

    def require(self, column: str, consumer: str) -> pd.Series:
        """Return `rows[column]`, or raise a `UserError` that says `consumer` needs the column."""
        if column not in self.rows:
            name = "time" if column == "period" else column
            raise UserError(
                f"{consumer} needs a {name} column, and the data has none; name it with dataset.columns.{name}="
            )
        return self.rows[column]

    def take(self, which: np.ndarray | slice) -> Corpus:
        """Return the rows that `which` selects, as positions, a Boolean mask or a slice."""
        positions = np.arange(len(self))[which]
        features = None if self.features is None else self.features[positions]
        authors, authorship = _drop_unused_authors(self.authors, self.authorship[positions])
        return Corpus(self.rows.iloc[positions], authors, authorship, self.source, features)

    def take_links(self, keep: np.ndarray) -> Corpus:
        """Return the links under the Boolean mask `keep`, and the rows that still have an author."""
        authorship = self.authorship.copy()
        authorship.data = keep.copy()
        authorship.eliminate_zeros()
        return replace(self, authorship=authorship).take(np.diff(authorship.indptr) > 0)

    def by(self, authors: pd.Index | list[str]) -> Corpus:
        """Return the rows that `authors` wrote, without the links to their co-authors."""
        return self.take_links(self.authors.isin(authors)[self.link_authors])

    def written_by(self, authors: pd.Index) -> csr_array:
        """Return `authorship` with `authors` as its columns. Links to other authors are dropped."""
        columns = authors.get_indexer(self.authors)[self.link_authors]
        is_listed = columns >= 0
        return build_authorship_matrix(self.link_rows[is_listed], columns[is_listed], (len(self), len(authors)))

    def anonymous(self) -> Corpus:
        """Return the same rows without authors, for a model that must predict them."""
        return replace(self, authors=self.authors[:0], authorship=csr_array((len(self), 0), dtype=bool))

    def without_column(self, column: str) -> Corpus:
        """Return the same rows without `column`, for a model that must not see it."""
        return replace(self, rows=self.rows.drop(columns=column, errors="ignore"))

    def whole(self) -> Corpus:
        """Return all rows of the data set without authors, for a `cached` computation that depends on another."""
        return replace(self, rows=self.source.rows, features=None).anonymous()

    def cached(self, key: Hashable, compute: Callable[[pd.DataFrame], Any]) -> Any:
        """Return this subset's part of a row-wise result that is computed once for the full data set.

        Args:
            key: Identifies the result in `source.cache`.
            compute: Maps `source.rows` to a value that is indexable by row positions.

        Returns:
            That value, indexed by this subset's rows.
        """
        if key not in self.source.cache:
            self.source.cache[key] = compute(self.source.rows)
        return self.source.cache[key][self.rows.index.to_numpy()]


def build_authorship_matrix(rows: np.ndarray, authors: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Return a sparse Boolean matrix of `shape` that is true at each index pair of `rows` and `authors`."""
    return csr_array((np.ones(len(rows), bool), (rows.astype(np.int32), authors.astype(np.int32))), shape=shape)


def _drop_unused_authors(authors: pd.Index, authorship: csr_array) -> tuple[pd.Index, csr_array]:
    is_used = np.zeros(len(authors), bool)
    is_used[authorship.indices] = True
    new_indices = (np.cumsum(is_used, dtype=np.int32) - 1)[authorship.indices]
    shape = (authorship.shape[0], int(is_used.sum()))
    return authors[is_used], csr_array((authorship.data, new_indices, authorship.indptr), shape=shape)
