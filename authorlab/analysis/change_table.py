"""Tabulate and describe each author's change relative to the shared drift."""

import logging

import numpy as np
import pandas as pd

from authorlab.analysis.change_detection import ChangePointResult
from authorlab.analysis.change_keywords import describe_changes
from authorlab.analysis.change_points import ChangePointDetector
from authorlab.analysis.panel import Panel
from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.periods import format_periods

logger = logging.getLogger(__name__)


def build_change_table(
    changes: ChangePointResult, period_unit: str, texts: Corpus | None, word_count: int
) -> pd.DataFrame:
    """Build the table of `export changes`: one row per author with two or more periods, by descending score.

    Args:
        changes: The detected changes.
        period_unit: `year`, `quarter` or `month`.
        texts: The encoded texts of the panel. Without them, there are no p-values, words or examples.
        word_count: The number of words per cell, or 0 for no words and no examples.
    """
    panel, segments = changes.panel, changes.table
    if segments.empty:
        logger.warning(
            "No author wrote in more than one %s. For shorter periods, fit with dataset.period=month.", period_unit
        )
    elif not changes.author_counts.any():
        logger.warning(
            "Too few authors write in the same %ss to estimate a shared drift, so none is subtracted.", period_unit
        )
    table = pd.DataFrame({"author": panel.authors[segments["author"]], "score": segments["score"]})
    if texts:
        table["p_value"], table["q_value"] = changes.test_significance(texts)
    table["kind"] = np.where(segments["is_excursion"], "excursion", "lasting")
    table["period"] = format_periods(panel.period[segments["start"]], period_unit)
    table["until"] = format_periods(panel.period[segments["stop"] - 1], period_unit)
    table = table.join(_measure_changes(changes))
    if texts and word_count and "text" in texts.rows:
        return table.join(describe_segments(changes, segments, texts, word_count))
    return table


def project_change_path(
    changes: ChangePointResult, vectors: np.ndarray, author: int, start: int, stop: int
) -> pd.DataFrame:
    """Project an author's periods onto the direction of their change.

    Each text is projected on the direction that the other texts give, because noise alone would otherwise show a step.

    Args:
        changes: The detected changes.
        vectors: The vectors of the panel's texts, (texts, dimensions).
        author: The author's index.
        start: The first cell of the changed segment.
        stop: The cell after its last.

    Returns:
        Indexed by period: the mean `position`, its `standard_error`, the `shared_trend` and `in_segment`. Position 0
        is the author's mean outside the segment.
    """
    panel = changes.panel
    author_cells = panel.get_author_cells(author)
    contrast = _build_contrast(panel, author, start, stop)
    trend, counts = changes.shared_trend[author_cells], panel.count[author_cells]
    rows, cells = panel.get_author_texts(author)
    cells = cells - author_cells.start
    residuals = vectors[rows] - trend[cells]
    residuals -= residuals.mean(axis=0)
    text_weights = (contrast / counts)[cells]
    direction = text_weights @ residuals
    norm = max(float(np.linalg.norm(direction)), 1e-30)
    positions = (residuals @ direction - text_weights * np.sum(residuals**2, axis=1)) / norm
    in_segment = contrast > 0
    levels = np.array([positions[in_segment[cells] == side].mean() for side in (False, True)])
    deviation = np.std(positions - levels[in_segment[cells].astype(int)], ddof=1)
    trend_positions = trend @ direction / norm
    trend_positions += contrast.clip(max=0) @ trend_positions
    columns = {
        "position": np.bincount(cells, positions) / counts - levels[0] + trend_positions,
        "standard_error": deviation / np.sqrt(counts),
        "shared_trend": trend_positions,
        "in_segment": in_segment,
    }
    return pd.DataFrame(columns, panel.period[author_cells])


def describe_segments(
    changes: ChangePointResult, segments: pd.DataFrame, texts: Corpus, word_count: int
) -> pd.DataFrame:
    """Return the result of `describe_changes` for the start of each of `segments`, rows of `changes.table`."""
    first_cells = np.searchsorted(changes.panel.author, segments["author"])
    points = segments.assign(start=first_cells, position=segments["start"])
    return describe_changes(changes, points, texts, word_count, ChangePointDetector.keyword_periods)


def _build_contrast(panel: Panel, author: int, start: int, stop: int) -> np.ndarray:
    """Return weights on an author's cells that give the mean inside `start:stop` minus the mean outside."""
    cells = panel.get_author_cells(author)
    counts = panel.count[cells]
    in_segment = np.isin(np.arange(cells.start, cells.stop), np.arange(start, stop))
    return np.where(in_segment, counts / counts[in_segment].sum(), -counts / counts[~in_segment].sum())


def _measure_changes(changes: ChangePointResult) -> pd.DataFrame:
    """Return each change's detrended distance, and the numbers of texts outside and inside its segment."""
    panel = changes.panel
    records = []
    for author, start, stop in changes.table[["author", "start", "stop"]].to_numpy():
        cells = panel.get_author_cells(author)
        inside_count = panel.count[start:stop].sum()
        difference = _build_contrast(panel, author, start, stop) @ (panel.mean[cells] - changes.shared_trend[cells])
        records.append((np.linalg.norm(difference), panel.count[cells].sum() - inside_count, inside_count))
    return pd.DataFrame(records, columns=["distance", "texts_before", "texts_after"])
