"""`predict --what evidence`: the features for and against each text's most probable author."""

from dataclasses import replace

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import AuthorScores, FeatureEvidence
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.tasks.authorship.top_authors import get_candidate_indices
from authorlab.tasks.batching import iter_encoded_blocks
from authorlab.utils.errors import UserError
lazy from authorlab.datasets.preprocessing.corpus_builder import reset_source
lazy from authorlab.display.plotting import create_figure, truncate_labels
lazy from authorlab.numerics.topk import select_top_k

DEFAULT_FEATURE_COUNT = 10  # in each direction, if `words` is 0
MAX_RATE_TEXT_COUNT = 1000  # per author, from which the displayed rates are computed
RATE_COLUMNS = ["rate_in_text", "rate_in_author", "rate_in_runner_up"]
COLUMNS = ["id", "author", "runner_up", "side", "kind", "feature", "weight", *RATE_COLUMNS]
POSITIVE_COLOUR = "#2a6f97"
NEGATIVE_COLOUR = "#c8553d"


def predict_evidence(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the features that separate each text's most probable author from the runner-up.

    Returns:
        A table with `COLUMNS`. `side` is `for` or `against` for a feature, and `total` for a kind of feature. `weight`
        is in log-odds, and rates are per 1,000 words.
    """
    candidates = get_candidate_indices(pipeline, options)
    if len(candidates) < 2:
        raise UserError("evidence compares two authors; add to task.candidates")
    feature_count = options.words or DEFAULT_FEATURE_COUNT
    tables = []
    for block in iter_encoded_blocks(pipeline, data.anonymous(), len(pipeline.authors)):
        scores = pipeline.call_encoded(AuthorScores.author_scores, block)
        pairs = candidates[select_top_k(scores[:, candidates], 2)]
        training_texts = _sample_author_texts(options.load_training_texts(), pipeline.authors[np.unique(pairs)])
        for pair in np.unique(pairs, axis=0):
            texts = block.take((pairs == pair).all(axis=1))
            names = pipeline.authors[pair]
            known = None
            if training_texts and names.isin(training_texts.authors).all():
                known = pipeline.encode(training_texts.by(names))
            table: pd.DataFrame = pipeline.call_encoded(
                FeatureEvidence.feature_evidence, texts, pair[0], pair[1], known, feature_count
            )
            rows = table.pop("text").to_numpy()
            tables.append(
                table.assign(row=texts.rows.index[rows], id=texts.ids[rows], author=names[0], runner_up=names[1])
            )
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat(tables, ignore_index=True)
    side_indices = np.where(table["feature"] == "", 2, table["weight"] < 0)
    table["side"] = np.array(["for", "against", "total"])[side_indices]
    order = np.lexsort((-table["weight"].abs(), side_indices, table["row"]))
    return table.iloc[order][COLUMNS].reset_index(drop=True)


def _sample_author_texts(training: Corpus | None, authors: pd.Index) -> Corpus | None:
    """Sample the training texts of `authors` as a data set of their own, so that no other text is encoded."""
    if training is None or "text" not in training.rows:
        return None
    texts = training.by(authors)
    link_authors = pd.Series(texts.link_authors)
    random_ranks = link_authors.sample(frac=1, random_state=0).groupby(link_authors).cumcount()
    texts = texts.take_links(random_ranks.sort_index().to_numpy() < MAX_RATE_TEXT_COUNT)
    return reset_source(replace(texts, source=replace(texts.source, cache={})))


def plot_evidence(rows: pd.DataFrame) -> Figure:
    """Plot one text's `rows` of `predict_evidence`: its features with their rates, above each kind's total."""
    text_id, author, runner_up = rows.iloc[0][["id", "author", "runner_up"]]
    rows = rows.sort_values("weight", ascending=False)
    features = rows[rows["side"] != "total"]
    totals = rows[rows["side"] == "total"]
    short_names = truncate_labels([author, runner_up], 12)
    title = f"{text_id}: evidence for {author} over {runner_up}"
    with create_figure(title, 7.5, 1.6 + 0.19 * len(rows)) as figure:
        grid = figure.add_gridspec(2, 2, height_ratios=[len(features) + 1, len(totals)], width_ratios=[3, 2])
        feature_axes = figure.add_subplot(grid[0, 0])
        is_word_level = features["kind"].isin(["words", "masked"])
        labels = features["feature"].where(is_word_level, features["feature"].str.replace(" ", "␣"))
        _draw_weights(feature_axes, features["weight"], labels, header_rows=1)
        _draw_rates(figure.add_subplot(grid[0, 1]), features, ["this text", *short_names], feature_axes.get_ylim())
        total_axes = figure.add_subplot(grid[1, 0])
        _draw_weights(total_axes, totals["weight"], ("all " + totals["kind"]).replace("all baseline", "baseline"))
        total_axes.set_xlabel(f"log-odds of {short_names[0]} over {short_names[1]}")
    return figure


def _draw_weights(axes: Axes, weights: pd.Series, labels: pd.Series, header_rows: int = 0) -> None:
    positions = range(len(weights))
    axes.barh(positions, weights, color=np.where(weights > 0, POSITIVE_COLOUR, NEGATIVE_COLOUR))
    axes.set_yticks(positions, truncate_labels(labels), fontsize=8)
    axes.locator_params("x", nbins=6)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_ylim(len(weights) - 0.5, -0.5 - header_rows)


def _draw_rates(axes: Axes, features: pd.DataFrame, headers: list[str], y_limits: tuple[float, float]) -> None:
    for x, (header, column) in enumerate(zip(headers, RATE_COLUMNS), start=1):
        axes.text(x, -1, header, ha="right", va="center", fontsize=8, fontweight="bold")
        for y, rate in enumerate(features[column]):
            axes.text(x, y, "" if np.isnan(rate) else f"{rate:.2f}", ha="right", va="center", fontsize=8)
    axes.set(xlim=(0, 3), ylim=y_limits)
    axes.set_title("per 1,000 words", fontsize=8, loc="right")
    axes.set_axis_off()
