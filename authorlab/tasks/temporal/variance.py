"""`task=variance`: relate each author's learned variance to their record."""

from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd

from authorlab.core.capabilities import AuthorTrajectories
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.tasks.temporal.base import TemporalTask
from authorlab.utils.errors import UserError, require_finite

# A column whose standard deviation is below this fraction of the mean magnitude is constant, up to rounding or a floor.
RELATIVE_TOLERANCE = 1e-3


@dataclass
class Variance(TemporalTask):
    """Correlate, over authors, each learned variance with their empirical variance, label diversity and output."""

    @override
    def check(self, fold: Fold) -> None:
        if len(fold.train.authors) < 3:
            raise UserError("task=variance correlates over authors, so it needs three or more with a history")

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        trajectories = pipeline.call(AuthorTrajectories.trajectories)
        empirical = _compute_empirical_variance(pipeline.encode(fold.train))
        variances = {
            "variance": trajectories.variance[trajectories.last],
            "drift": trajectories.drift,
            "empirical": empirical,
        }
        counts = self._count_labels_and_texts(fold)
        covariates = {"empirical_variance": empirical, **{name: counts[[name]].to_numpy() for name in counts}}
        evaluations = {}
        for method, variance in variances.items():
            if variance is None:
                continue
            mean_variance = require_finite(variance).mean(axis=1, keepdims=True)
            correlations = pd.DataFrame(
                {
                    "measure": name,
                    "per_dimension": compute_mean_correlation(variance, covariate),
                    "of_mean": compute_mean_correlation(mean_variance, covariate.mean(axis=1, keepdims=True)),
                }
                for name, covariate in covariates.items()
            )
            defined = correlations.set_index("measure")["per_dimension"].dropna()
            predictions = counts.assign(variance=mean_variance[:, 0], empirical_variance=empirical.mean(axis=1))
            evaluations[method] = Evaluation(
                defined.add_prefix("r_").to_dict(), predictions.reset_index(names="id"), {"correlations": correlations}
            )
        return evaluations

    def _count_labels_and_texts(self, fold: Fold) -> pd.DataFrame:
        """Return a row of counts per training author. `next_labels` is NaN for one with no held-out text."""
        history = _tabulate_links(fold.train)
        by_period = history.groupby(["author", "period"])
        counts = {}
        if "label" in history:
            held_out = _tabulate_links(self.splitter().select_held_out_links(fold.test))
            counts["labels"] = history.groupby("author")["label"].nunique()
            counts["labels_per_period"] = by_period["label"].nunique().groupby("author").mean()
            counts["next_labels"] = held_out.groupby("author")["label"].nunique()
        counts["texts_per_period"] = by_period.size().groupby("author").mean()
        counts["texts"] = history.groupby("author").size()
        return pd.DataFrame(counts, dtype=float).reindex(fold.train.authors)


def compute_mean_correlation(left: np.ndarray, right: np.ndarray) -> float:
    """Return Pearson's r between the columns of two arrays, averaged over the columns in which both vary.

    Args:
        left: An array of shape (rows, columns).
        right: An array that broadcasts to `left`. Its rows with a NaN are skipped.

    Returns:
        The mean correlation, or NaN if fewer than three rows or no column remains.
    """
    is_observed = ~np.isnan(right).any(axis=1)
    if is_observed.sum() < 3:
        return np.nan
    left, right = np.broadcast_arrays(left[is_observed].astype(float), right[is_observed].astype(float))
    varies = _is_varying(left) & _is_varying(right)
    if not varies.any():
        return np.nan
    left = left[:, varies] - left[:, varies].mean(axis=0)
    right = right[:, varies] - right[:, varies].mean(axis=0)
    correlations = np.sum(left * right, axis=0) / np.sqrt(np.sum(left**2, axis=0) * np.sum(right**2, axis=0))
    return float(correlations.mean())


def _is_varying(values: np.ndarray) -> np.ndarray:
    return values.std(axis=0) > RELATIVE_TOLERANCE * np.abs(values).mean()


def _compute_empirical_variance(data: Corpus) -> np.ndarray:
    """Return the variance of each author's text vectors, of shape (authors, dimensions)."""
    texts_by_author = data.authorship.T.astype(np.float32)
    centred = data.features - data.features.mean(axis=0)
    text_counts = texts_by_author.sum(axis=1)[:, None]
    means = texts_by_author @ centred / text_counts
    return np.maximum(texts_by_author @ centred**2 / text_counts - means**2, 0)


def _tabulate_links(data: Corpus) -> pd.DataFrame:
    """Return the `author`, `period` and, if there is one, `label` of each link. An empty label is missing."""
    links = data.rows.filter(["period", "label"]).iloc[data.link_rows].assign(author=data.authors[data.link_authors])
    if "label" in links:
        links["label"] = links["label"].mask(links["label"] == "")
    return links
