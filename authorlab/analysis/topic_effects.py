"""Relate topic prevalence and word frequencies to a covariate."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import rel_entr
lazy from scipy.interpolate import BSpline
lazy from scipy.stats import false_discovery_control

from authorlab.analysis.topic_covariates import get_cluster_ids, get_covariate
from authorlab.analysis.topic_tables import build_topic_labels, infer_mixtures
from authorlab.core.capabilities import TopicWords
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.numerics.clustered_regression import estimate_contrasts
from authorlab.utils.errors import UserError
lazy from authorlab.encoders.tokenizer import Tokens

logger = logging.getLogger(__name__)


def estimate_effects(proportions: np.ndarray, covariate: np.ndarray, clusters: np.ndarray) -> pd.DataFrame:
    """Estimate each topic's slope on a numeric covariate, or each category's difference from all the others.

    So that a prolific author does not dominate, each cluster has equal weight in a slope, and in each side of a
    comparison.

    Args:
        proportions: The topic proportions, of shape (texts, topics).
        covariate: Each text's value: floats for a slope, and otherwise categories.
        clusters: Each text's cluster index.

    Returns:
        A row per term and topic, with `term`, its numbers of `texts` and `clusters`, the mean `prevalence` in it,
        `effect`, the 95% interval from `low` to `high`, and `p_value`.
    """
    slope_contrast = np.array([[0.0, 1.0]])
    if covariate.dtype.kind == "f":
        clusters = pd.factorize(clusters)[0]
        weights = 1 / np.bincount(clusters)[clusters]
        scales = np.sqrt(weights)[:, None]
        design = np.column_stack([np.ones(len(covariate)), covariate - covariate.mean()])
        estimates = estimate_contrasts(scales * design, scales * proportions, clusters, slope_contrast)
        prevalences = np.average(proportions, axis=0, weights=weights)
        return _tabulate_term("slope", len(covariate), int(clusters.max()) + 1, prevalences, estimates)
    codes, categories = pd.factorize(covariate, sort=True)
    tables = []
    for code, category in enumerate(categories):
        is_member = codes == code
        means, indicators, cell_clusters = _average_cells(proportions, is_member, clusters)
        design = np.column_stack([np.ones(len(means)), indicators])
        estimates = estimate_contrasts(design, means, cell_clusters, slope_contrast)
        prevalences = means[indicators].mean(axis=0)
        tables.append(_tabulate_term(category, int(is_member.sum()), int(indicators.sum()), prevalences, estimates))
    return pd.concat(tables, ignore_index=True)


def _tabulate_term(
    term: object, text_count: int, cluster_count: int, prevalences: np.ndarray, estimates: pd.DataFrame
) -> pd.DataFrame:
    """Return one term's rows of the table of `estimate_effects`."""
    columns = {"term": term, "texts": text_count, "clusters": cluster_count, "prevalence": prevalences}
    return pd.DataFrame(columns).join(estimates.rename(columns={"estimate": "effect"}))


def estimate_trends(
    proportions: np.ndarray,
    periods: np.ndarray,
    clusters: np.ndarray,
    max_basis_size: int = 8,
    clusters_per_coefficient: int = 5,
) -> pd.DataFrame:
    """Regress each topic's prevalence on a B-spline of time, with pointwise 95% bands.

    Args:
        proportions: The topic proportions, of shape (texts, topics).
        periods: Each text's period index. There must be at least two distinct ones.
        clusters: Each text's cluster index.
        max_basis_size: The largest number of spline coefficients.
        clusters_per_coefficient: The number of clusters that each coefficient requires. The minimum is a line.

    Returns:
        A row per period and topic, with `period`, `topic` (an index), `prevalence`, `low` and `high`.
    """
    means, cell_periods, cell_clusters = _average_cells(proportions, periods.astype(float), clusters)
    grid = np.unique(cell_periods)
    size = max(2, min(max_basis_size, len(grid), (cell_clusters.max() + 1) // clusters_per_coefficient))
    degree = min(3, size - 1)
    knots = np.pad(np.quantile(grid, np.linspace(0, 1, size - degree + 1)), degree, mode="edge")
    grid_design = BSpline.design_matrix(grid, knots, degree).toarray()
    design = grid_design[np.searchsorted(grid, cell_periods)]
    estimates = estimate_contrasts(design, means, cell_clusters, grid_design)
    topic_count = proportions.shape[1]
    keys = {"period": np.repeat(grid.astype(int), topic_count), "topic": np.tile(np.arange(topic_count), len(grid))}
    bands = estimates.drop(columns="p_value").rename(columns={"estimate": "prevalence"}).clip(0, 1)
    return pd.DataFrame(keys).join(bands)


def build_effect_table(pipeline: Pipeline, texts: Corpus, by: str | None, groups: Sequence[str] | None) -> pd.DataFrame:
    """Return `estimate_effects` for the column `by`, with topic names, labels and Benjamini–Hochberg `q_value`."""
    covariate = get_covariate(texts, by, groups)
    proportions, lengths = infer_mixtures(pipeline, texts)
    covariate = covariate[lengths[covariate.index] > 0]
    if covariate.nunique() < 2:
        raise UserError(f"by={by} has fewer than two distinct values among the texts with a known word")
    table = estimate_effects(
        proportions[covariate.index], covariate.to_numpy(), get_cluster_ids(texts)[covariate.index]
    )
    topics = pipeline.call(TopicWords.topics)
    term_count = len(table) // len(topics.names)
    table.insert(0, "topic", np.tile(topics.names, term_count))
    table.insert(1, "label", np.tile(build_topic_labels(topics), term_count))
    is_tested = table["p_value"].notna()
    table["q_value"] = np.nan
    if is_tested.any():
        table.loc[is_tested, "q_value"] = false_discovery_control(table.loc[is_tested, "p_value"])
    if not is_tested.all():
        terms = ", ".join(table.loc[~is_tested, "term"].unique()[:5])
        logger.warning("No interval for %s: a comparison needs at least two authors on each side.", terms)
    return table


def build_keyness_table(
    pipeline: Pipeline, texts: Corpus, by: str | None, groups: Sequence[str] | None, word_count: int
) -> pd.DataFrame:
    """Return the `word_count` words that each category of `by` overuses most, by Dunning's log-likelihood G²."""
    covariate = get_covariate(texts, by, groups)
    if covariate.dtype.kind == "f":
        raise UserError(f"by={by} is numeric, and keyness compares categories; name two values with --groups")
    tokens = pipeline.encode(texts.anonymous()).features
    if not isinstance(tokens, Tokens):
        raise UserError("keyness needs a model with encoder=tokens")
    is_word = np.array([any(map(str.isalnum, word)) for word in tokens.words.tolist()], bool)
    counts = tokens.count_words()[covariate.index.to_numpy()][:, is_word].astype(np.int64)
    clusters = get_cluster_ids(texts)[covariate.index]
    totals = counts.sum(axis=0)
    tables = []
    for category in sorted(covariate.unique()):
        rows = np.flatnonzero(covariate == category)
        by_cluster = csr_array((np.ones(len(rows), int), (clusters[rows], rows)), (clusters.max() + 1, len(covariate)))
        cluster_counts = by_cluster @ counts
        inside = cluster_counts.sum(axis=0)
        table = _compare_frequencies(inside, totals - inside)
        table.insert(0, "group", category)
        table.insert(1, "word", tokens.words[is_word])
        table["clusters"] = (cluster_counts > 0).sum(axis=0)
        is_overused = inside * totals.sum() > totals * inside.sum()
        tables.append(table[is_overused].nlargest(word_count, "log_likelihood"))
    return pd.concat(tables, ignore_index=True)


def _compare_frequencies(counts: np.ndarray, other_counts: np.ndarray) -> pd.DataFrame:
    """Return each word's G² in its 2 × 2 table, and the log₂ ratio of its frequencies, where a zero counts as 0.5."""
    observed = np.stack([counts, other_counts])
    sizes = observed.sum(axis=1, keepdims=True).clip(1)
    expected = sizes * observed.sum(axis=0) / sizes.sum()
    deviances = rel_entr(observed, expected) + rel_entr(sizes - observed, sizes - expected)
    frequencies = observed.clip(0.5) / sizes
    columns = {
        "count": counts,
        "other_count": other_counts,
        "log_likelihood": 2 * deviances.sum(axis=0),
        "log_ratio": np.log2(frequencies[0] / frequencies[1]),
    }
    return pd.DataFrame(columns)


def _average_cells(
    proportions: np.ndarray, values: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean proportions, the value and a compact cluster index of each distinct (cluster, value) pair."""
    value_codes, distinct_values = pd.factorize(values)
    cell_ids, cells = pd.factorize(clusters.astype(np.int64) * len(distinct_values) + value_codes)
    weights = 1 / np.bincount(cell_ids)[cell_ids]
    means = csr_array((weights, (cell_ids, np.arange(len(values))))) @ proportions
    cell_clusters, cell_values = np.divmod(cells, len(distinct_values))
    return means, distinct_values[cell_values], pd.factorize(cell_clusters)[0]
