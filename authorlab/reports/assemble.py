"""Build a `Report` from run directories and saved models."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import Polarities, TopItems
from authorlab.display.elements import Table
from authorlab.reports.comparison import build_comparison, describe_best
from authorlab.reports.document import Report
from authorlab.reports.entries import Entry, find_best_entry, group_comparable_runs
from authorlab.reports.publication import PublicationOptions, build_publication_table
from authorlab.runs.results import Run, find_runs
from authorlab.utils.errors import UserError
lazy from authorlab.notebook import Model
lazy from authorlab.reports.figures import add_title_prefix, plot_parameter_sweeps, plot_scores

MAX_DETAILED_COMPARISONS = 4  # later comparisons get a table, but no breakdown or figure

logger = logging.getLogger(__name__)


def build_report(directories: list[Path], options: PublicationOptions | None = None) -> Report:
    """Build a report that compares the evaluations under `directories`, and describes the fitted models.

    With `options`, the comparisons are joined into one table for a paper.
    """
    model_directories = [directory for directory in directories if (directory / "model.json").exists()]
    runs = find_runs([directory for directory in directories if directory not in model_directories])
    fit_runs = [run for run in runs if not run.results["folds"]]
    entries_by_title = group_comparable_runs([run for run in runs if run.results["folds"]])
    comparisons = [(build_comparison(title, entries), entries) for title, entries in entries_by_title.items()]
    tables = [table for table, _ in comparisons]
    headlines = [describe_best(tables)] if tables else []
    for _, entries in comparisons[:MAX_DETAILED_COMPARISONS]:
        tables += _tabulate_details(find_best_entry(entries))
    if options:
        tables = [build_publication_table(comparisons, options)]
    models = [Model.load(directory) for directory in model_directories + [run.directory for run in fit_runs]]
    for model in models:
        headline, model_tables = _describe_model(model)
        headlines.append(headline)
        tables += model_tables
    sources = [path for run in runs for path in run.sources] + [path for model in models for path in model.sources]
    return Report(headlines[0], tables, partial(_iter_figures, comparisons, models, fit_runs), sources)


def _tabulate_details(entry: Entry) -> list[Table]:
    task = entry.runs[0].task
    tables = task.tabulate_results(entry.pool_results()) if task else []
    return [replace(table, title=f"{entry.label}: {table.title}", is_detail=True) for table in tables]


def _describe_model(model: Model) -> tuple[str, list[Table]]:
    """Return a sentence on what a fitted model found, and its tables."""
    config = model.pipeline.config
    noun = "users" if model.pipeline.provides(TopItems) or model.pipeline.provides(Polarities) else "authors"
    row = {"model": model.pipeline.name, "encoder": config["encoder"]["name"], noun: len(model.authors)}
    tables = [Table.from_frame("Fitted model", pd.DataFrame([row]), config["model"].get("about", ""))]
    subject = f"{len(model.authors):,} {noun}" if len(model.authors) else "texts without author labels"
    clauses = [f"{model.pipeline.name} was fitted to {subject}"]
    for summarise in model.outputs.summaries.values():
        summary = summarise(model)
        if summary and summary.opens_report:
            tables = summary.tables + tables
            clauses[0] = summary.finding
        elif summary:
            tables += summary.tables
            clauses.append(summary.finding)
    return "; ".join(list(filter(None, clauses))[:2]) + ".", tables


def _iter_figures(
    comparisons: list[tuple[Table, list[Entry]]], models: list[Model], fit_runs: list[Run]
) -> Iterator[tuple[str, Figure]]:
    """Yield the report's figures, the most informative first."""
    all_entries = [entry for _, entries in comparisons for entry in entries]
    detailed = comparisons[:MAX_DETAILED_COMPARISONS]
    is_single_model = len({entry.runs[0].config["model"]["name"] for entry in all_entries}) == 1
    if is_single_model:
        yield from plot_parameter_sweeps(all_entries)
    for table, entries in detailed:
        yield from plot_scores(table, entries)
        if task := entries[0].runs[0].task:
            yield from task.plot_comparison([entry.pool_results() for entry in entries], entries[0].primary_metric)
    if not is_single_model:
        yield from plot_parameter_sweeps(all_entries)
    for model in models:
        yield from model.iter_figures()
    for run in fit_runs:
        yield from run.iter_figures()
    for _, entries in detailed:
        best = find_best_entry(entries)
        yield from add_title_prefix(best.runs[0].iter_figures(), best.label)
        try:
            yield from add_title_prefix(Model.load(best.runs[0].directory).iter_figures(), best.label)
        except UserError as error:
            logger.warning("No figures of the model: %s", error)
