"""Tabulate the drift that all authors share, such as a news cycle or a field's trends."""

import logging

import numpy as np
import pandas as pd

from authorlab.analysis.change_detection import ChangePointResult
from authorlab.analysis.keywords import (
    Vocabulary,
    apply_arcsine_transform,
    find_most_typical_text,
    format_top_words,
    make_excerpt,
)
from authorlab.analysis.panel import Panel, build_group_matrix
from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.periods import format_periods

logger = logging.getLogger(__name__)


def build_drift_table(
    changes: ChangePointResult, period_unit: str, texts: Corpus | None, word_count: int, baseline_period_count: int = 3
) -> pd.DataFrame:
    """Build the table of `export drift`: one row per period with enough authors to estimate its effect.

    Args:
        changes: The detected changes.
        period_unit: `year`, `quarter` or `month`.
        texts: The panel's texts. Without them, there are no words or examples.
        word_count: The number of words per cell, or 0 for no words and no examples.
        baseline_period_count: The number of preceding rows against which words rise or fall.

    Returns:
        The table, in which `step` is the distance of the period effect from that of the preceding row.
    """
    periods, period_indices = np.unique(changes.panel.period, return_inverse=True)
    estimated = np.flatnonzero(changes.author_counts)
    if not len(estimated):
        logger.warning("Too few authors write in the same %ss to estimate a shared drift.", period_unit)
    effects = changes.period_effects[estimated]
    table = pd.DataFrame(
        {
            "period": format_periods(periods[estimated], period_unit),
            "authors": changes.author_counts[estimated],
            "texts": np.bincount(period_indices, changes.panel.count).astype(int)[estimated],
            "step": np.linalg.norm(np.diff(effects, axis=0, prepend=effects[:1]), axis=1),
        }
    )
    if texts and word_count and "text" in texts.rows:
        return table.join(_describe_periods(changes.panel, estimated, texts, word_count, baseline_period_count))
    return table


def _describe_periods(
    panel: Panel, periods: np.ndarray, texts: Corpus, word_count: int, baseline_period_count: int
) -> pd.DataFrame:
    """Return the rising and falling words of `periods`. Authors have equal weight, and a word needs two of them."""
    vocabulary = Vocabulary.fit(texts)
    period_indices = panel.period_indices
    text_weights = build_group_matrix(period_indices, 1 / panel.count) @ panel.membership
    author_counts = np.bincount(period_indices)
    summed_rates = (text_weights @ vocabulary.presence).toarray()
    cell_presence = (panel.membership @ vocabulary.presence).sign()
    word_author_counts = (build_group_matrix(period_indices, np.ones(len(period_indices))) @ cell_presence).toarray()
    records = []
    for index, period in enumerate(periods):
        baseline = periods[max(0, index - baseline_period_count) : index] if index else periods[:1]
        rates = summed_rates[period] / author_counts[period]
        baseline_rates = summed_rates[baseline].sum(axis=0) / author_counts[baseline].sum()
        change = apply_arcsine_transform(rates) - apply_arcsine_transform(baseline_rates)
        rising = change * (word_author_counts[period] > 1)
        falling = -change * (word_author_counts[baseline].max(axis=0) > 1)
        rows = text_weights[[period]].indices
        example_row = rows[find_most_typical_text(vocabulary.presence[rows], rising)]
        example = make_excerpt(texts.rows["text"].iloc[example_row]) if index else ""
        words = (format_top_words(vocabulary.words, weights, word_count) for weights in (rising, falling))
        records.append([*words, example])
    return pd.DataFrame(records, columns=["words_rising", "words_falling", "example"])
