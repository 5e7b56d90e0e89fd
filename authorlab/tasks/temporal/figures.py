"""The figure and the summary of a fitted model's change points."""

from math import ceil
from textwrap import shorten

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from authorlab.analysis.change_points import ChangePointDetector
from authorlab.core.outputs import FittedModel, Summary
from authorlab.display.elements import Table
lazy from authorlab.analysis.change_detection import detect_changes
lazy from authorlab.analysis.change_table import build_change_table, describe_segments, project_change_path
lazy from authorlab.analysis.shared_drift import build_drift_table
lazy from authorlab.display.plotting import PRIMARY_COLOUR, create_figure, truncate_labels
lazy from authorlab.tasks.period_axis import format_period_axis

MAX_PLOTTED_AUTHORS = 6
MAX_TABLE_ROWS = 15
SCORES_CAPTION = "Changes are relative to the shared drift. An author who does not change scores about 1."


def plot_largest_changes(model: FittedModel) -> Figure | None:
    """Plot the authors with the largest changes, each projected on the direction of their change."""
    changes, texts = detect_changes(model.pipeline, model.texts())
    segments = changes.table.head(MAX_PLOTTED_AUTHORS)
    if texts is None or segments.empty:
        return None
    keywords = pd.DataFrame(index=range(len(segments)))
    if "text" in texts.rows:
        keywords = describe_segments(changes, segments, texts, 6).iloc[:, :2]
    column_count = min(2, len(segments))
    row_count = ceil(len(segments) / column_count)
    size = (4.6 * max(column_count, 1.4), 0.8 + 2.1 * row_count)
    with create_figure("The authors with the highest change scores", *size) as figure:
        for index, (author, start, stop) in enumerate(segments[["author", "start", "stop"]].to_numpy()):
            axes = figure.add_subplot(row_count, column_count, index + 1)
            _draw_change(axes, project_change_path(changes, texts.features, author, start, stop))
            lines = [changes.panel.authors[author]]
            for arrow, words in zip("↑↓", keywords.iloc[index]):
                if words:
                    lines.append(f"{arrow} {shorten(words, 58, placeholder='').rstrip(',')}")
            axes.set_title("\n".join(truncate_labels(lines, 62)), loc="left", fontsize=8)
            format_period_axis(axes, texts.source.period, 5)
        figure.supylabel("projection on the direction of change", fontsize=8)
        handles, labels = axes.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=2 * column_count, frameon=False, fontsize=8)
    return figure


def _draw_change(axes: Axes, path: pd.DataFrame) -> None:
    """Draw one author's result of `project_change_path`."""
    segment = path.index[path["in_segment"]]
    axes.axvspan(segment[0] - 0.5, segment[-1] + 0.5, color="#fdf0d5", label="changed segment")
    low = path["position"] - 2 * path["standard_error"]
    high = path["position"] + 2 * path["standard_error"]
    axes.fill_between(path.index, low, high, color=PRIMARY_COLOUR, alpha=0.15, linewidth=0, label="± 2 standard errors")
    axes.plot(path.index, path["position"], marker=".", color=PRIMARY_COLOUR, label="mean of the author's texts")
    axes.plot(path.index, path["shared_trend"], "--", color="#777777", label="shared trend")
    axes.set(yticks=np.unique([0, round(path["position"].max(), 1)]))


def summarise_changes(model: FittedModel, detector: ChangePointDetector) -> Summary | None:
    """Tabulate the largest change points and the latest shared drift, or return None if no author has two periods."""
    changes, texts = detect_changes(model.pipeline, model.texts())
    if changes.table.empty:
        return None
    drift = build_drift_table(changes, model.period_unit, texts, 5)[1:].tail(MAX_TABLE_ROWS)
    drift = drift.drop(columns="example", errors="ignore")
    drift_tables = [Table.from_frame("The latest shared drift", drift)] if len(drift) else []
    if texts is None:  # the permutation test needs the texts
        table = build_change_table(changes, model.period_unit, None, 0).head(MAX_TABLE_ROWS)
        return Summary("", [Table.from_frame("The largest changes", table, SCORES_CAPTION), *drift_tables])
    points = detector.detect(changes, texts, 5).head(MAX_TABLE_ROWS)
    if points.empty:
        return Summary("none of them has a significant change point", drift_tables)
    largest = points.iloc[0]
    words = f", toward {largest['words_gained']}" if largest.get("words_gained") else ""
    points.insert(2, "interval", points.pop("period_low") + "\u00a0to\u00a0" + points.pop("period_high"))
    points = points.drop(columns=["texts_before", "texts_after", "example_before", "example_after"], errors="ignore")
    caption = f"Changes are relative to the shared drift, and each date has a {detector.coverage:.0%} interval."
    return Summary(
        f"{largest['author']} changed most relative to the others, in {largest['period']}{words}",
        [Table.from_frame("The largest change points", points, caption), *drift_tables],
    )
