"""Read a sparse matrix in blocks of rows, whether it is stored or computed on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from authorlab.utils.threads import map_in_threads

# These bound memory, and change no result.
MAX_BLOCK_ENTRY_COUNT = 1 << 24
ENTRIES_PER_TASK = 1 << 21

type SparseRows = csr_array | StreamedMatrix


@dataclass(frozen=True)
class StreamedMatrix:
    """A sparse matrix that is not stored: each call of `tocsr` computes its rows again.

    Attributes:
        compute_rows: Maps row ids to those rows. It is called from several threads.
        row_ids: The id of each row.
        row_sizes: The estimated number of entries in each row.
        column_count: The number of columns.
    """

    compute_rows: Callable[[np.ndarray], csr_array]
    row_ids: np.ndarray
    row_sizes: np.ndarray
    column_count: int

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.row_ids), self.column_count

    def __getitem__(self, rows: np.ndarray | slice) -> StreamedMatrix:
        return replace(self, row_ids=self.row_ids[rows], row_sizes=self.row_sizes[rows])

    def tocsr(self) -> csr_array:
        """Compute all rows."""
        return vstack(compute_batches(self), format="csr")


def compute_batches(matrix: SparseRows) -> list[csr_array]:
    """Return all rows of `matrix` in consecutive batches, which are computed in parallel."""
    if not isinstance(matrix, StreamedMatrix):
        return [matrix]
    batches = [matrix.row_ids[rows] for rows in split_by_size(matrix.row_sizes, ENTRIES_PER_TASK)]
    return map_in_threads(matrix.compute_rows, batches)


def split_by_size(sizes: np.ndarray, block_size: float) -> list[slice]:
    """Return consecutive slices of `sizes`, at least one, whose sums exceed `block_size` by at most one element."""
    block_indices = (np.cumsum(sizes, dtype=float) - sizes) // block_size
    boundaries = [0, *(np.flatnonzero(np.diff(block_indices)) + 1).tolist(), len(sizes)]
    return [slice(start, stop) for start, stop in pairwise(boundaries)]


def iter_blocks(matrix: SparseRows) -> Iterator[tuple[slice, csr_array]]:
    """Yield consecutive slices of the rows of `matrix`, with their entries. A stored matrix is one block."""
    if not isinstance(matrix, StreamedMatrix):
        yield slice(None), matrix
        return
    for rows in split_by_size(matrix.row_sizes, MAX_BLOCK_ENTRY_COUNT):
        yield rows, matrix[rows].tocsr()


def map_rows(matrix: SparseRows, function: Callable[[csr_array], csr_array]) -> SparseRows:
    """Apply `function`, which keeps the shape and treats each row separately, now or when the rows are computed."""
    if not isinstance(matrix, StreamedMatrix):
        return function(matrix)
    return replace(matrix, compute_rows=lambda row_ids: function(matrix.compute_rows(row_ids)))


def iter_class_sums(matrix: SparseRows, labels: csr_array) -> Iterator[tuple[slice, csr_array]]:
    """Yield consecutive slices of the classes, with their rows of `labels.T @ matrix`.

    Args:
        matrix: The values, (rows, columns).
        labels: The indicator matrix, (rows, classes).
    """
    class_rows = labels.T.tocsr()
    row_sizes = matrix.row_sizes if isinstance(matrix, StreamedMatrix) else np.diff(matrix.indptr).astype(float)
    for classes in split_by_size(class_rows @ row_sizes, MAX_BLOCK_ENTRY_COUNT):
        block = class_rows[classes]
        entries = (np.ones(block.nnz, np.float32), np.arange(block.nnz, dtype=block.indptr.dtype), block.indptr)
        yield classes, csr_array(entries, (block.shape[0], block.nnz)) @ matrix[block.indices].tocsr()
