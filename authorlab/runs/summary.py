"""The table that is printed at the end of a run or sweep."""

from collections import defaultdict

from rich import box
from rich.console import Console
from rich.table import Table

from authorlab.core.metric import format_metric, iter_method_metrics
from authorlab.runs.sweep import JobResult


def print_summary(job_results: list[JobResult]) -> None:
    """Print a row per job and method, and a column per metric."""
    rows: dict[str, dict[str, float]] = defaultdict(dict)
    for job_result in job_results:
        if job_result.results is not None:
            for method, metric, value in iter_method_metrics(job_result.results["metrics"]):
                rows[f"{job_result.job.label} {method}".strip()][metric] = value
    if not rows:
        return
    metrics = list(dict.fromkeys(metric for row in rows.values() for metric in row))
    table = Table("", box=box.SIMPLE_HEAD)
    for metric in metrics:
        table.add_column(metric, justify="right")
    for label, row in rows.items():
        table.add_row(label, *(format_metric(row[metric]) if metric in row else "" for metric in metrics))
    for job_result in job_results:
        if job_result.error:
            table.add_row(f"{job_result.job.label} failed")
    Console(markup=False, highlight=False, width=10_000).print(table)  # a narrower table would truncate digits
