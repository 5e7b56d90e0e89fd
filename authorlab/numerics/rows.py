"""Process a large score matrix in blocks of rows."""

from collections.abc import Iterator

MAX_BLOCK_SCORE_COUNT = 1 << 25  # bounds memory, and changes no result


def iter_row_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Yield consecutive slices of `row_count` rows, each with at most `MAX_BLOCK_SCORE_COUNT` cells or one row."""
    block_size = max(1, MAX_BLOCK_SCORE_COUNT // max(column_count, 1))
    return (slice(start, start + block_size) for start in range(0, row_count, block_size))
