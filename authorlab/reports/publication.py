"""Build one table for a paper, with a row per model and several data sets side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from authorlab.display.elements import BEST_MARK, SIGNIFICANT_MARK, Cell, Table
from authorlab.numerics.significance import adjust_holm
from authorlab.reports.comparison import SIGNIFICANCE_LEVEL, format_mean
from authorlab.reports.entries import Entry
from authorlab.reports.significance import compute_p_value
from authorlab.utils.errors import UserError


@dataclass(frozen=True)
class PublicationOptions:
    """What a paper's table shows.

    Attributes:
        metrics: The metrics, in order; by default each comparison's first.
        names: Display names, by model label, metric, or data set name.
        digits: The number of decimal places; by default it depends on the value.
        baseline: The label of the model that the others are tested against.
    """

    metrics: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    digits: int | None = None
    baseline: str | None = None


def build_publication_table(comparisons: list[tuple[Table, list[Entry]]], options: PublicationOptions) -> Table:
    """Join the `comparisons`, each a table and its entries, into a table with a column group for each."""
    if not comparisons:
        raise UserError("metrics, names, digits and baseline apply to evaluated runs, and there is none")
    data_names = [entries[0].runs[0].data_name for _, entries in comparisons]
    if len(set(data_names)) < len(data_names):
        data_names = [table.title for table, _ in comparisons]
    all_records = pd.concat(table.records for table, _ in comparisons)
    _check_names("metrics", options.metrics, list(all_records["metric"].unique()))
    _check_names("baseline", [options.baseline] if options.baseline else [], list(all_records["model"].unique()))
    _check_names("names", list(options.names), [*all_records["model"], *all_records["metric"], *data_names])
    if options.digits is not None and options.digits < 0:
        raise UserError(f"digits={options.digits} is not allowed: it should be a non-negative integer")

    def get_display_name(name: str) -> str:
        return options.names.get(name, name)

    labels = list(all_records["model"].unique())
    columns = {"model": [Cell(get_display_name(label)) for label in labels]}
    headers = []
    parts = []
    for data_name, (table, entries) in zip(data_names, comparisons):
        for metric in options.metrics or [entries[0].primary_metric]:
            records = table.records[table.records["metric"] == metric].drop(columns=["tie", "published"])
            if records.empty:
                continue
            records = records.assign(data=data_name, p=_test_against_baseline(entries, records, options.baseline))
            headers.append((get_display_name(data_name), get_display_name(metric)))
            rows = records.set_index("model").reindex(labels)
            columns[" ".join(headers[-1])] = [_format_cell(row, options.digits) for _, row in rows.iterrows()]
            parts.append(records)
    if len(set(map(" ".join, headers))) < len(headers):
        raise UserError("names gives two columns the same header; make the display names distinct")
    records = pd.concat(parts, ignore_index=True)
    note = ["Mean ± standard deviation over folds and seeds."] if (records["count"] > 1).any() else []
    note.append(f"{BEST_MARK} Best.")
    if options.baseline:
        note.append(
            f"{SIGNIFICANT_MARK} Differs significantly from {get_display_name(options.baseline)} "
            f"(paired t-test, corrected for resampling over folds, Holm-corrected per column, at {SIGNIFICANCE_LEVEL})."
        )
    return Table("Results", columns, " ".join(note), records, grouped_headers=headers)


def _check_names(option: str, names: Sequence[str], known_names: list[str]) -> None:
    if unknown := [name for name in names if name not in known_names]:
        raise UserError(f"{option}: no run has {unknown[0]}; choose from {', '.join(dict.fromkeys(known_names))}")


def _test_against_baseline(entries: list[Entry], records: pd.DataFrame, baseline: str | None) -> np.ndarray:
    """Return the Holm-adjusted p-value of each of one metric's `records`, or NaN where there is no test."""
    p_values = np.full(len(records), np.nan)
    if baseline not in set(records["model"]):
        return p_values
    entry_by_label = {entry.label: entry for entry in entries}
    for index, (label, metric) in enumerate(zip(records["model"], records["metric"])):
        if label != baseline:
            p_values[index] = compute_p_value(entry_by_label[label], entry_by_label[str(baseline)], metric)
    is_tested = ~np.isnan(p_values)
    p_values[is_tested] = adjust_holm(p_values[is_tested])
    return p_values


def _format_cell(record: pd.Series, digits: int | None) -> Cell:
    if pd.isna(record["mean"]):
        return Cell("")
    suffix = SIGNIFICANT_MARK if record["p"] < SIGNIFICANCE_LEVEL else ""
    return Cell(format_mean(record, digits) + suffix, BEST_MARK if record["best"] else "")
