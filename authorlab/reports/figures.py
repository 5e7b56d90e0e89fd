"""The figures of a comparison, and a run's figures as files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from authorlab.core.metric import format_metric
from authorlab.display.elements import Table
from authorlab.display.plotting import create_figure, plot_lines, save_figure, set_title, truncate_labels
from authorlab.notebook import Model
from authorlab.reports.comparison import select_primary_records
from authorlab.reports.entries import Entry
from authorlab.runs.results import Run

MAX_PLOTTED_ROWS = 20

type NamedFigures = Iterator[tuple[str, Figure]]


def save_run_figures(run_directory: Path) -> dict[str, Path]:
    """Write the figures of the finished run in `run_directory` as PNG files, and return their paths by name."""
    figure_directory = run_directory / "pictures"
    figure_directory.mkdir(exist_ok=True)
    model_figures = Model.load(run_directory).iter_figures(include_slow=False)
    paths = {}
    for name, figure in [*Run.read(run_directory).iter_figures(), *model_figures]:
        paths[name] = figure_directory / f"{name}.png"
        save_figure(figure, paths[name], "png")
    return paths


def add_title_prefix(figures: Iterable[tuple[str, Figure]], label: str) -> NamedFigures:
    """Yield `figures` with `label` before each title."""
    for name, figure in figures:
        set_title(figure, f"{label}: {figure.get_suptitle()}")
        yield name, figure


def plot_parameter_sweeps(entries: Iterable[Entry]) -> NamedFigures:
    """Yield a plot of the primary and `Task.swept_metrics` against each numeric parameter that `entries` vary."""
    points_by_problem = defaultdict(list)
    for entry in entries:
        run = entry.runs[0]
        problem = (run.provenance["checksums"]["data"], run.config["task"]["name"], run.results["part"])
        point = run.get_parameters("model", "encoder", "task")
        line = f"{point['model']} {entry.method}".strip()
        for metric in [entry.primary_metric, *(run.task.swept_metrics if run.task else ())]:
            scores = entry.get_scores(metric)["value"]
            if len(scores):  # an earlier release may not have computed it
                name_suffix = "" if metric == entry.primary_metric else f"_{metric}"
                points_by_problem[problem, metric, name_suffix].append({**point, "line": line, "score": scores.mean()})
    for (_, metric, name_suffix), points in points_by_problem.items():
        table = pd.DataFrame(points)
        varied_keys = [key for key in table if "." in key and (table.groupby("line")[key].nunique() > 1).any()]
        suffix = ", averaged over the other parameters" if len(varied_keys) > 1 else ""
        for key in varied_keys:
            values = pd.to_numeric(table[key], errors="coerce")
            if values.nunique() > 1:
                means = table.groupby(["line", values])["score"].mean()
                series = {line: means[line] for line in means.index.unique("line")}
                figure = plot_lines(f"{metric} against {key}{suffix}", series, key, metric, allow_log_scale=True)
                yield key + name_suffix, figure


def plot_scores(table: Table, entries: list[Entry]) -> NamedFigures:
    """Yield a dot plot of the primary metric in the comparison `table`, if that ranks several `entries`."""
    rows = select_primary_records(table)
    metric = entries[0].runs[0].get_metric(rows["metric"].iloc[0])
    if len(rows) < 2 or metric.higher_is_better is None:
        return
    rows = rows.sort_values("mean", ascending=not metric.higher_is_better, kind="stable").head(MAX_PLOTTED_ROWS)
    with create_figure(table.title, height=1.3 + 0.36 * len(rows)) as figure:
        axes = figure.add_subplot()
        for y, row in enumerate(rows.itertuples()):
            colour = "tab:green" if row.best or row.tie else "tab:gray"
            axes.errorbar(row.mean, y, xerr=None if pd.isna(row.std) else row.std, fmt="o", color=colour)
            axes.annotate(format_metric(row.mean), (row.mean, y), (0, 5), textcoords="offset points", ha="center")
        if rows["published"].notna().any():
            axes.plot(rows["published"], range(len(rows)), "x", color="black", label="published")
            axes.legend(frameon=False)
        direction = "higher" if metric.higher_is_better else "lower"
        axes.set_yticks(range(len(rows)), truncate_labels(rows["model"], 45))
        axes.set(xlabel=f"{metric.name}, {direction} is better", ylim=(len(rows) - 0.5, -0.8))
        axes.margins(x=0.1)
        axes.grid(axis="y", alpha=0.3)
    yield "scores", figure
