"""Detect each author's change under the model: cell mean = author effect + period effect + residual."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from authorlab.analysis.panel import Panel, build_group_matrix
from authorlab.core.capabilities import AuthorTrajectories
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.numerics.change_points import (
    compute_prefix_sums,
    compute_spatial_signs,
    find_best_segment,
    run_permutation_test,
)
from authorlab.splits.groups import get_group_ids


@dataclass(frozen=True)
class ChangePointResult:
    """The shared drift of a panel, and each author's most significant change relative to it.

    Attributes:
        panel: The input.
        period_effects: The shift that all authors share, (distinct periods, dimensions).
        shared_trend: The period effect plus the period's factor on the author's own mean, (cells, dimensions).
        author_counts: The number of authors from which each period effect is estimated, (distinct periods,).
        residuals: Each cell's residual, scaled to the variance of a plain mean of its texts, (cells, dimensions).
        period_scales: The standard deviation of texts in each cell's period, relative to the average, (cells,).
        table: One row per author with two or more periods, by descending `score`. It has the `author` index, the
            changed cells `start:stop`, and `is_excursion`, which is true if later cells follow them.
    """

    panel: Panel
    period_effects: np.ndarray
    shared_trend: np.ndarray
    author_counts: np.ndarray
    residuals: np.ndarray
    period_scales: np.ndarray
    table: pd.DataFrame

    @classmethod
    def fit(
        cls, panel: Panel, min_author_count: int = 3, iteration_count: int = 3, scale_prior_count: float = 20
    ) -> ChangePointResult:
        """Estimate period effects by iteratively reweighted least squares, down-weighting authors with a high score.

        Args:
            panel: The statistics of the texts.
            min_author_count: The number of authors that a period needs for an effect of its own.
            iteration_count: The number of reweighting iterations.
            scale_prior_count: The weight, in texts, of the prior that a period's scale is 1.
        """
        periods = panel.period_indices
        is_informative = _find_informative_cells(panel, periods, min_author_count)
        scales = _estimate_period_scales(panel, periods, is_informative, scale_prior_count)
        author_weights = np.ones(len(panel.authors))
        for _ in range(iteration_count):
            weights = is_informative * np.sqrt(panel.count) * author_weights[panel.author]
            effects = _estimate_period_effects(panel, panel.mean, periods, weights)
            trend = effects[periods] + _estimate_convergence(panel, panel.mean - effects[periods], periods, weights)
            residuals = _standardize_residuals(panel, panel.mean - trend, periods, weights)
            table = _find_best_segments(panel, residuals / scales[:, None], panel.scatter / scales**2)
            relative_scores = table["score"] / max(1, table["score"].median())
            author_weights[table["author"]] = relative_scores.clip(1, 10) ** -4
        return cls(panel, effects, trend, np.bincount(periods, is_informative).astype(int), residuals, scales, table)

    def test_significance(self, texts: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Return the p-value and the q-value of each row of `table`, by permuting the encoded `texts` over dates."""
        group_ids = get_group_ids(texts, copies=False)
        authors, author_positions = np.unique(self.table["author"], return_inverse=True)

        def get_sequence(index: int) -> tuple[np.ndarray, np.ndarray]:
            residuals, cells = self.compute_text_residuals(authors[index], texts.features, group_ids)
            return compute_spatial_signs(residuals), cells

        p_values, q_values = run_permutation_test(get_sequence, len(authors))
        return p_values[author_positions], q_values[author_positions]

    def compute_text_residuals(
        self, author: int, vectors: np.ndarray, group_ids: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return an author's detrended vectors and their cells. The rows of one group and period are averaged."""
        rows, cells = self.panel.get_author_texts(author)
        residuals = (vectors[rows] - self.panel.mean[cells] + self.residuals[cells]) / self.period_scales[cells, None]
        keys = cells * len(group_ids) + group_ids[rows]
        _, first_rows, text_ids = np.unique(keys, return_index=True, return_inverse=True)
        return build_group_matrix(text_ids, 1 / np.bincount(text_ids)[text_ids]) @ residuals, cells[first_rows]


def detect_changes(pipeline: Pipeline, texts: Corpus | None) -> tuple[ChangePointResult, Corpus | None]:
    """Detect changes in `texts` under the pipeline's untuned encoder, or else in the means that its model stores.

    Returns:
        The result, and the encoded texts, or None if they are absent or have no periods.
    """
    if texts is None or "period" not in texts.rows:
        return ChangePointResult.fit(Panel.from_trajectories(pipeline.call(AuthorTrajectories.trajectories))), None
    encoder = pipeline.encoder.untuned()
    texts = replace(texts, features=encoder.transform(encoder.prepare(texts, pipeline.accelerator), texts))
    return ChangePointResult.fit(Panel.from_corpus(texts)), texts


def _find_informative_cells(panel: Panel, periods: np.ndarray, min_author_count: int) -> np.ndarray:
    """Return the largest mask in which each author has two cells and each period has `min_author_count`."""
    mask = np.ones(len(periods), bool)
    previous_count = -1
    while mask.sum() != previous_count:
        previous_count = mask.sum()
        mask &= np.bincount(panel.author, mask)[panel.author] > 1
        mask &= np.bincount(periods, mask)[periods] >= min_author_count
    return mask


def _estimate_period_effects(panel: Panel, values: np.ndarray, periods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit two-way fixed effects by weighted least squares, so that a change in who writes is not a drift."""
    by_period = build_group_matrix(periods, weights)
    by_author = build_group_matrix(panel.author, np.ones(len(periods)))
    fractions = weights / np.bincount(panel.author, weights).clip(1e-30)[panel.author]
    author_periods = (by_author @ build_group_matrix(periods, fractions).T).astype(float)
    adjacency = ((by_period.astype(float) @ by_author.T) @ author_periods).toarray()
    # A weak penalty on differences interpolates the periods that have no weight.
    adjacency += 1e-3 * (np.eye(len(adjacency), k=1) + np.eye(len(adjacency), k=-1))
    laplacian = np.diag(adjacency.sum(axis=1)) - adjacency
    # Adding a constant fixes the overall level, which the author effects leave unidentified.
    return np.linalg.solve(laplacian + 1, by_period @ panel.subtract_author_means(values, weights)).astype(np.float32)


def _estimate_period_scales(panel: Panel, periods: np.ndarray, mask: np.ndarray, prior_count: float) -> np.ndarray:
    """Return the relative standard deviation in each cell's period. The permutation test needs equal variances."""
    degrees_of_freedom = mask * (panel.count - 1.0)
    author_scatter = np.bincount(panel.author, mask * panel.scatter)
    author_variances = author_scatter / np.bincount(panel.author, degrees_of_freedom).clip(1)
    expected_scatter = (degrees_of_freedom * author_variances[panel.author]).clip(1e-30)
    ratios = panel.scatter / expected_scatter * (degrees_of_freedom > 0)
    effects = _estimate_period_effects(panel, ratios[:, None], periods, degrees_of_freedom)[periods, 0]
    effects = effects - degrees_of_freedom @ effects / max(degrees_of_freedom.sum(), 1)
    period_counts = np.bincount(periods, degrees_of_freedom)[periods]
    effects = effects * period_counts / (period_counts + prior_count)
    return np.sqrt((1 + effects).clip(0.25, 4), dtype=np.float32)


def _estimate_convergence(panel: Panel, means: np.ndarray, periods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a factor per period times each centred author mean: authors converge while all write on one subject."""
    residuals = panel.subtract_author_means(means, panel.count)
    author_means = means - residuals
    author_means -= (weights / max(weights.sum(), 1e-30)).astype(np.float32) @ author_means
    squared_norms = np.sum(author_means**2, axis=1, dtype=float).clip(1e-30)
    factors = np.sum(residuals * author_means, axis=1) / squared_norms
    factor_weights = weights * squared_norms / squared_norms.mean()
    return _estimate_period_effects(panel, factors[:, None], periods, factor_weights)[periods] * author_means


def _standardize_residuals(panel: Panel, means: np.ndarray, periods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Undo the change of variance from subtracting an estimated period effect, which a permutation does not repeat."""
    squares = panel.scatter + panel.count * np.sum(panel.subtract_author_means(means, panel.count) ** 2, axis=1)
    author_variances = np.bincount(panel.author, squares) / (np.bincount(panel.author, panel.count) - 1).clip(1)
    cell_variances = author_variances[panel.author].clip(1e-30) / panel.count
    leverage = weights / np.bincount(periods, weights).clip(1e-30)[periods]
    contributions = leverage**2 * cell_variances
    variance_from_others = (np.bincount(periods, contributions)[periods] - contributions).clip(0)
    precision = 1 / ((1 - leverage) ** 2 + variance_from_others / cell_variances).clip(1e-4)
    scaled = np.sqrt(precision, dtype=np.float32)[:, None] * panel.subtract_author_means(means, panel.count * precision)
    return panel.subtract_author_means(scaled, panel.count)


def _find_best_segments(panel: Panel, residuals: np.ndarray, scatter: np.ndarray) -> pd.DataFrame:
    """Return the `table` of `ChangePointResult`."""
    residuals = panel.subtract_author_means(residuals, panel.count)
    sums = panel.count[:, None].astype(np.float32) * residuals
    squares = scatter + np.sum(sums * residuals, axis=1, dtype=float)
    offsets = compute_prefix_sums(np.bincount(panel.author))
    records = []
    for author in np.flatnonzero(np.diff(offsets) > 1):
        cells = slice(offsets[author], offsets[author + 1])
        prefix_sums = (compute_prefix_sums(values[cells]) for values in (sums, squares, panel.count))
        squared_score, start, stop = find_best_segment(*prefix_sums)
        start, stop = cells.start + start, cells.start + stop
        records.append((author, max(squared_score, 0) ** 0.5, start, stop, stop < cells.stop))
    dtypes = {"author": int, "score": float, "start": int, "stop": int, "is_excursion": bool}
    table = pd.DataFrame(records, columns=list(dtypes)).astype(dtypes)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
