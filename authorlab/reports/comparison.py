"""Tabulate entries that share their data, task and folds."""

import numpy as np
import pandas as pd

from authorlab.core.metric import Metric, format_metric
from authorlab.display.elements import BEST_MARK, TIE_MARK, Cell, Table
from authorlab.numerics.significance import adjust_holm
from authorlab.reports.captions import describe_published_sources, label_rows
from authorlab.reports.entries import Entry
from authorlab.reports.significance import compute_p_value

SIGNIFICANCE_LEVEL = 0.05


def build_comparison(title: str, entries: list[Entry]) -> Table:
    """Build a table with a row per entry, marking each metric's best value and its statistical ties."""
    sentences = label_rows(title, entries)
    labels = [entry.label for entry in entries]
    metrics = list(dict.fromkeys(metric for entry in entries for metric in entry.scores["metric"]))
    records = pd.concat([_summarise_metric(entries, metric) for metric in metrics], ignore_index=True)
    columns = {"model": [Cell(label) for label in labels]}
    for metric, metric_records in records.groupby("metric", sort=False):
        rows = metric_records.set_index("model").reindex(labels)
        columns[metric] = [_format_cell(row) for _, row in rows.iterrows()]
        if rows["published"].notna().any():
            published = ["" if pd.isna(value) else f"{value:g}" for value in rows["published"]]
            columns[f"{metric} (published)"] = list(map(Cell, published))
    sentences += _describe_statistics(entries, records) + describe_published_sources(entries)
    return Table(title, columns, " ".join(sentences), records)


def describe_best(tables: list[Table]) -> str:
    """Say in one sentence which row of the comparison `tables` is best on the primary metric."""
    primary_rows = [select_primary_records(table) for table in tables]
    if len(tables) > 1 and any(rows["best"].any() for rows in primary_rows):
        win_counts = pd.concat([rows.loc[rows["best"], "model"] for rows in primary_rows]).value_counts()
        runners_up = "".join(f", {name} in {count}" for name, count in win_counts[1:4].items())
        return f"{win_counts.index[0]} is best in {win_counts.iloc[0]} of {len(tables)} comparisons{runners_up}."
    rows = primary_rows[0]
    best = rows.loc[rows["best"].idxmax()]
    others = rows[~rows["best"]]
    score = f"{best['metric']} {format_metric(best['mean'])}"
    if not best["best"] or others.empty:
        scope = f", in the first of {len(tables)} tables" if len(tables) > 1 else ""
        tie = ", as do the others" if best["best"] else ""
        return f"{best['model']} has {score}{scope}{tie}."
    second = others.loc[(others["mean"] - best["mean"]).abs().idxmin()]
    significance = ""
    if not pd.isna(second["p"]):
        significance = "; the lead is not significant" if second["tie"] else "; the lead is significant"
    runner_up = f"{format_metric(second['mean'])} for {second['model']}"
    return f"{best['model']} is best, with {score} against {runner_up}{significance}."


def select_primary_records(table: Table) -> pd.DataFrame:
    """Return the records of the comparison `table` for its first metric."""
    return table.records[table.records["metric"] == table.records["metric"].iloc[0]]


def format_mean(record: pd.Series, digits: int | None = None) -> str:
    """Format a record's mean, and its standard deviation if it has several values, with `digits` decimal places."""
    text = format_metric(record["mean"]) if digits is None else f"{record['mean']:.{digits}f}"
    if record["count"] > 1:
        text += f" ± {record['std']:.{len(text.partition('.')[2])}f}"
    return text


def _describe_statistics(entries: list[Entry], records: pd.DataFrame) -> list[str]:
    """Return the caption's sentences on the averages, the metrics' directions and the significance test."""
    sentences = []
    if (records["count"] > 1).any():
        counts = {
            "folds": max(entry.scores["split"].nunique() for entry in entries),
            "seeds": max(entry.scores["seed"].nunique() for entry in entries),
        }
        averaged = " and ".join(f"{count} {unit}" for unit, count in counts.items() if count > 1)
        sentences.append(f"Mean ± standard deviation over {averaged}.")
    losses = [name for name in records["metric"].unique() if _find_metric(entries, name).higher_is_better is False]
    if losses:
        sentences.append(f"Lower is better for {', '.join(losses)}.")
    if len(entries) > 1:
        has_folds = entries[0].scores["split"].nunique() > 1
        test = "corrected resampled t-test over folds" if has_folds else "paired t-test over the tested cases"
        sentences.append(f"* Best. † Not significantly worse ({test}, Holm-corrected, at {SIGNIFICANCE_LEVEL}).")
        if untested := [name for name, rows in records.groupby("metric", sort=False) if rows["p"].isna().all()]:
            sentences.append(f"Not tested: {', '.join(untested)}.")
    return sentences


def _find_metric(entries: list[Entry], name: str) -> Metric:
    """Return the metric `name` as the newest run that measured it declared it."""
    runs = [run for entry in entries if len(entry.get_scores(name)) for run in entry.runs]
    return max(runs, key=lambda run: run.start_time).get_metric(name)


def _summarise_metric(entries: list[Entry], name: str) -> pd.DataFrame:
    """Return a record per entry that measured the metric `name`, with its p-value against the best."""
    entries = [entry for entry in entries if len(entry.get_scores(name))]
    values = [entry.get_scores(name)["value"] for entry in entries]
    metric = _find_metric(entries, name)
    losses = np.array([metric.loss(entry_values.mean()) for entry_values in values])
    is_best = np.zeros(len(entries), bool)
    p_values = np.full(len(entries), np.nan)
    if len(entries) > 1 and metric.higher_is_better is not None:
        is_best = losses == losses.min()
        for index in np.flatnonzero(~is_best):
            p_values[index] = compute_p_value(entries[index], entries[is_best.argmax()], name)
        is_tested = ~np.isnan(p_values)
        p_values[is_tested] = adjust_holm(p_values[is_tested])
    return pd.DataFrame(
        {
            "model": [entry.label for entry in entries],
            "metric": name,
            "mean": [entry_values.mean() for entry_values in values],
            "std": [entry_values.std() for entry_values in values],
            "count": [len(entry_values) for entry_values in values],
            "best": is_best,
            "tie": p_values >= SIGNIFICANCE_LEVEL,
            "p": p_values,
            "published": [_get_published_value(entry, name) for entry in entries],
        }
    )


def _get_published_value(entry: Entry, metric: str) -> float:
    published = entry.runs[0].config.get("published", {}).get("figures", {})
    is_primary_method = entry.method == entry.runs[0].scores["method"].iloc[0]
    fallback = published.get(metric, np.nan) if is_primary_method else np.nan
    return published.get(f"{metric}/{entry.method}", fallback)


def _format_cell(record: pd.Series) -> Cell:
    if pd.isna(record["mean"]):
        return Cell("")
    text = format_mean(record)
    if record["best"]:
        return Cell(text, BEST_MARK)
    return Cell(text, TIE_MARK if record["tie"] else "")
