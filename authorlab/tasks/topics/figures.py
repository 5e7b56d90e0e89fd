"""The figures and the summary of a fitted topic model."""

from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import DocumentTopics, TopicWords
from authorlab.core.outputs import ExportOptions, FittedModel, ModelFigure, Outputs, Summary
from authorlab.display.elements import Table
from authorlab.tasks.embedding.figures import sort_authors_by_output
from authorlab.tasks.topics.predict import export_topics
lazy from authorlab.analysis.topic_covariates import get_cluster_ids
lazy from authorlab.analysis.topic_effects import estimate_trends
lazy from authorlab.analysis.topic_tables import build_topic_labels, build_topic_table, infer_mixtures, sample_texts
lazy from authorlab.display.plotting import PRIMARY_COLOUR, create_figure, plot_heat_map, truncate_label
lazy from authorlab.tasks.period_axis import format_period_axis

MAX_TREND_PANELS = 12
MAX_HEAT_MAP_SIZE = 20
MAX_BAR_COUNT = 30
MAX_DETAILED_TOPIC_COUNT = 30


def plot_author_topics(model: FittedModel) -> Figure | None:
    """Plot a heat map of the most prolific authors' most divergent topics, or return None without authors."""
    if model.pipeline.authors.empty:
        return None
    topics = model.pipeline.call(TopicWords.topics)
    authors = sort_authors_by_output(model)[:MAX_HEAT_MAP_SIZE]
    labels = build_topic_labels(topics)
    proportions = pd.DataFrame(topics.by_author[authors].T, labels, model.pipeline.authors[authors])
    proportions = proportions.iloc[np.argsort(-proportions.std(axis=1, ddof=0).to_numpy())[:MAX_HEAT_MAP_SIZE]]
    by_main_topic = np.argsort(proportions.to_numpy().argmax(axis=0), kind="stable")
    proportions = proportions.iloc[:, by_main_topic].rename_axis(index="topic", columns="author")
    return plot_heat_map("Topics of the most prolific authors", proportions)


def plot_topic_prevalence(model: FittedModel) -> Figure:
    """Plot the most prevalent topics' shares of the training tokens."""
    table = build_topic_table(model.pipeline, 1).nlargest(MAX_BAR_COUNT, "share")
    with create_figure("The most prevalent topics", 7.5, 1.2 + 0.22 * len(table)) as figure:
        axes = figure.add_subplot()
        labels = [truncate_label(label, 48) for label in table["label"]]
        axes.barh(range(len(table)), 100 * table["share"], color=PRIMARY_COLOUR, tick_label=labels)
        axes.invert_yaxis()
        axes.set_xlabel("% of the tokens")
    return figure


def plot_topic_trends(model: FittedModel) -> Figure | None:
    """Plot the topics whose prevalence changes most, or return None without two periods."""
    texts = model.texts()
    if texts is None or "period" not in texts.rows or texts.rows["period"].nunique() < 2:
        return None
    texts = sample_texts(texts)
    mixtures, lengths = infer_mixtures(model.pipeline, texts)
    has_tokens = lengths > 0
    periods = texts.rows["period"].to_numpy()[has_tokens]
    if len(np.unique(periods)) < 2:
        return None
    by_period = pd.DataFrame(mixtures[has_tokens]).groupby(periods)
    proportions = by_period.mean()
    trends = estimate_trends(mixtures[has_tokens], periods, get_cluster_ids(texts)[has_tokens])
    labels = build_topic_labels(model.pipeline.call(TopicWords.topics))
    selected = _select_changing_topics(proportions, by_period.size().to_numpy())
    column_count = min(3, len(selected))
    row_count = ceil(len(selected) / column_count)
    with create_figure("The topics that changed most", 9.2, 0.6 + 1.4 * row_count) as figure:
        for index, topic in enumerate(selected):
            axes = figure.add_subplot(row_count, column_count, index + 1)
            trend = trends[trends["topic"] == topic]
            axes.scatter(proportions.index, 100 * proportions.iloc[:, topic], s=3, color="tab:gray", linewidths=0)
            axes.plot(trend["period"], 100 * trend["prevalence"], color=PRIMARY_COLOUR)
            band = 100 * trend[["low", "high"]]
            axes.fill_between(trend["period"], band["low"], band["high"], color=PRIMARY_COLOUR, alpha=0.3, linewidth=0)
            axes.set_title(truncate_label(labels[topic], 42), loc="left", fontsize=8)
            axes.set_ylim(0)
            format_period_axis(axes, texts.source.period, 4)
        figure.supylabel("mean % of a text, with a 95% band", fontsize=8)
    return figure


def _select_changing_topics(proportions: pd.DataFrame, text_counts: np.ndarray) -> np.ndarray:
    """Return the topics whose root proportions vary most over the periods, ordered by the period of their peak."""
    roots = np.sqrt(proportions.to_numpy())
    weights = text_counts / text_counts.sum()
    variances = weights @ (roots - weights @ roots) ** 2
    selected = np.argsort(-variances)[:MAX_TREND_PANELS]
    peak_periods = proportions.index.to_numpy() @ roots**4 / (roots**4).sum(axis=0)
    return selected[np.argsort(peak_periods[selected])]


def summarise_topics(model: FittedModel) -> Summary:
    """Tabulate the topics by descending prevalence, with an expandable section for each of the most prevalent."""
    table = export_topics(model, ExportOptions(words=8)).sort_values("share", ascending=False)
    if model.pipeline.authors.empty:
        table = table.drop(columns="authors")
    overview = table.filter(["label", "topic", "share", "distinctive_words", "authors", "example_1"])
    tables = [Table.from_frame("Topics", overview)]
    for _, row in table.head(MAX_DETAILED_TOPIC_COUNT).iterrows():
        details = row.drop(["label", "share"]).rename_axis("field").reset_index(name="value")
        title = f"{row['label']} ({row['share']:.1%})"
        tables.append(replace(Table.from_frame(title, details, is_collapsed=True), is_detail=True))
    largest = table.iloc[0]
    finding = f"its largest topic, with {largest['share']:.0%} of the tokens, is {largest['distinctive_words']}"
    return Summary(finding, tables)


OUTPUTS = Outputs(
    figures={
        "topics_over_time": ModelFigure(plot_topic_trends, DocumentTopics, is_slow=True),
        "topic_prevalence": ModelFigure(plot_topic_prevalence, TopicWords, is_slow=True),
        "topics": ModelFigure(plot_author_topics, TopicWords),
    },
    summaries={TopicWords: summarise_topics},
)
