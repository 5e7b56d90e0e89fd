"""Encode a large input in blocks, to bound the memory of prediction."""

from collections.abc import Iterator

from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.numerics.rows import MAX_BLOCK_SCORE_COUNT
from authorlab.utils.console import track_progress

MAX_BLOCK_ROW_COUNT = 10_000


def iter_encoded_blocks(pipeline: Pipeline, data: Corpus, scores_per_row: int) -> Iterator[Corpus]:
    """Yield the rows of `data`, encoded by `pipeline`, in blocks small enough to hold `scores_per_row` scores each."""
    block_size = max(1, min(MAX_BLOCK_ROW_COUNT, MAX_BLOCK_SCORE_COUNT // scores_per_row))
    with track_progress("Predicting", len(data)) as advance:
        for start in range(0, len(data), block_size):
            yield pipeline.encode(data.take(slice(start, start + block_size)))
            advance(block_size)
