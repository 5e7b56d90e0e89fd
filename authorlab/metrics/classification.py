"""Metrics of multi-class predictions and their probabilities."""

import numpy as np
import pandas as pd


def compute_macro_f1(
    true_labels: pd.Series, predicted_labels: pd.Series, is_correct: pd.Series, classes: pd.Series | None = None
) -> float:
    """Return the unweighted mean of the per-class F1 scores, in percent.

    Args:
        true_labels: The true class of each row.
        predicted_labels: The predicted class of each row, under the same index.
        is_correct: Whether each prediction counts as correct, which one that only ties for first does not.
        classes: The classes to average over; by default, all that are true or predicted at least once.
    """
    mention_counts = pd.concat([true_labels, predicted_labels]).value_counts()
    if classes is not None:
        mention_counts = mention_counts[mention_counts.index.isin(classes)]
    true_positives = true_labels[is_correct].value_counts()
    return float(100 * (2 * true_positives.reindex(mention_counts.index, fill_value=0) / mention_counts).mean())


def compute_calibration_error(confidence: np.ndarray, is_correct: np.ndarray, bin_count: int = 10) -> float:
    """Return the expected calibration error of `confidence`, in percentage points, over `bin_count` equal bins."""
    bins = np.minimum(confidence * bin_count, bin_count - 1).astype(int)
    return float(100 * np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(is_correct))
