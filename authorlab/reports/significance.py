"""Test whether two entries of a comparison differ."""

import numpy as np
import pandas as pd

from authorlab.numerics.significance import run_paired_t_test
from authorlab.reports.entries import Entry

# The per-item column of each metric that is not the mean of a column of its own name.
ITEM_COLUMNS = {"rmse": "squared_error"}


def compute_p_value(first: Entry, second: Entry, metric: str) -> float:
    """Return the two-sided p-value of a paired t-test on `metric`, after averaging over seeds.

    With several folds it is the corrected resampled test over folds, and otherwise a test over the test items. It is
    NaN if the metric has no per-item values.
    """
    first_means = first.get_scores(metric).groupby("split")["value"].mean()
    second_means = second.get_scores(metric).groupby("split")["value"].mean()
    if len(first_means) > 1:
        return run_paired_t_test((first_means - second_means).to_numpy(), first.get_scores(metric)["ratio"].mean())
    differences = (_average_item_values(first, metric) - _average_item_values(second, metric)).dropna()
    return run_paired_t_test(differences.to_numpy()) if len(differences) > 1 else np.nan


def _average_item_values(entry: Entry, metric: str) -> pd.Series:
    """Return each test item's `metric`, averaged over the runs of `entry`, or nothing if it has no per-item value."""
    column = ITEM_COLUMNS.get(metric, metric)
    values_by_run = []
    for run in entry.runs:
        predictions = run.predictions
        if column not in predictions:
            return pd.Series(dtype=float)
        if entry.method:
            predictions = predictions[predictions["method"] == entry.method]
        if "split" in predictions:  # an author who is tested in several random splits is one item
            values_by_run.append(predictions.groupby("id")[column].mean())
        else:  # rows pair by position, because ids may repeat
            values_by_run.append(predictions[column].reset_index(drop=True))
    return pd.concat(values_by_run, axis=1).mean(axis=1)
