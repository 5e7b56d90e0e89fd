"""Keywords and example passages that describe the texts on either side of a change point."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.analysis.change_detection import ChangePointResult
from authorlab.analysis.keywords import (
    Vocabulary,
    apply_arcsine_transform,
    find_best_passage,
    find_most_typical_text,
    format_top_words,
)
from authorlab.analysis.panel import build_group_matrix
from authorlab.core.corpus import Corpus


def describe_changes(
    changes: ChangePointResult, points: pd.DataFrame, texts: Corpus, word_count: int, period_count: int
) -> pd.DataFrame:
    """Find the words whose frequency changed more for each author than for the others, and two example passages.

    Args:
        changes: The detected changes.
        points: Per change, the `author`, and the cells `start:position` before it and `position:stop` after it.
        texts: The panel's texts.
        word_count: The number of words per side.
        period_count: The number of cells on each side to read. Later words would not explain the change's date.

    Returns:
        `words_gained`, `words_lost`, `example_before` and `example_after`, with the index of `points`.
    """
    panel = changes.panel
    vocabulary = Vocabulary.fit(texts)
    word_weights = np.sqrt(vocabulary.idf)
    contents = texts.rows["text"]
    period_indices = panel.period_indices
    text_weights = build_group_matrix(period_indices, 1 / panel.count) @ panel.membership
    summed_rates = (text_weights @ vocabulary.presence).toarray()
    other_author_counts = np.bincount(period_indices) - 1
    records = []
    for author, start, position, stop in points[["author", "start", "position", "stop"]].to_numpy():
        start, stop = max(start, position - period_count), min(stop, position + period_count)
        rows, cells = panel.get_author_texts(author)
        is_near = (cells >= start) & (cells < stop)
        rows, cells = rows[is_near], cells[is_near]
        word_ids, presence = _drop_empty_columns(vocabulary.presence[rows])
        words = vocabulary.words[word_ids]
        periods = period_indices[start:stop]
        counts = panel.count[start:stop]
        rates = (build_group_matrix(cells - start, 1 / panel.count[cells]) @ presence).toarray()
        other_rates = (summed_rates[np.ix_(periods, word_ids)] - rates) / other_author_counts[periods, None].clip(1)
        other_rates *= changes.author_counts[periods, None] > 0
        gains = _compute_rate_change(rates, counts, position - start)
        excess = gains - _compute_rate_change(other_rates, counts, position - start)
        gains = np.where(gains * excess > 0, np.sign(gains) * np.minimum(abs(gains), abs(excess)), 0)
        gains = gains * word_weights[word_ids]
        examples = []
        for is_on_side, weights in ((cells < position, -gains), (cells >= position, gains)):
            row = rows[is_on_side][find_most_typical_text(presence[is_on_side], weights)]
            examples.append(find_best_passage(contents.iloc[row], words, weights))
        records.append([*(format_top_words(words, sign * gains, word_count) for sign in (1, -1)), *examples])
    return pd.DataFrame(records, points.index, ["words_gained", "words_lost", "example_before", "example_after"])


def _drop_empty_columns(matrix: csr_array) -> tuple[np.ndarray, csr_array]:
    columns, indices = np.unique(matrix.indices, return_inverse=True)
    return columns, csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], len(columns)))


def _compute_rate_change(rates: np.ndarray, counts: np.ndarray, position: int) -> np.ndarray:
    """Return the change at row `position` in the fraction of texts that contain each word, on the arcsine scale."""
    before = np.average(rates[:position], axis=0, weights=counts[:position])
    after = np.average(rates[position:], axis=0, weights=counts[position:])
    return apply_arcsine_transform(after) - apply_arcsine_transform(before)
