"""Model people from what they write.

    model = authorlab.model("kdgea", encoder="lsa").fit(posts)
    model.predict(["Who wrote this?"])

Imports are lazy, so that the command line starts at once.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

lazy import pandas as pd

from authorlab.utils.console import configure_logging
from authorlab.utils.errors import UserError
lazy from authorlab.config import catalog
lazy from authorlab.config.overrides import expand_override
lazy from authorlab.notebook import Model, Outcome
lazy from authorlab.reports.assemble import build_report
lazy from authorlab.reports.document import Report
lazy from authorlab.reports.publication import PublicationOptions
lazy from authorlab.runs.dataframes import as_overrides
lazy from authorlab.runs.launch import launch
lazy from authorlab.runs.sweep import raise_failures

__all__ = ["UserError", "add_config_dir", "load", "model", "report", "run"]

configure_logging()


def __getattr__(name: str) -> Any:
    if name != "sklearn":
        raise AttributeError(f"module 'authorlab' has no attribute {name!r}")
    return import_module("authorlab.sklearn")


def model(name: str, *overrides: str, **settings: Any) -> Model:
    """Build an unfitted model.

    Args:
        name: An option of the `model` group, such as `kdgea`.
        *overrides: Overrides as on the command line, such as `"encoder=lsa"`.
        **settings: The model's parameters, or `encoder`, `task` and `seed`. `a__b` stands for `a.b`.

    Returns:
        The model, to `fit`.
    """
    return Model.named(name, *overrides, **settings)


def load(folder: str | Path) -> Model:
    """Load the model in `folder`, which is a run directory or one that `Model.save` wrote."""
    return Model.load(folder)


def run(*overrides: str | pd.DataFrame, **settings: Any) -> list[Outcome]:
    """Train and evaluate, as `authorlab run -m` does.

    Args:
        *overrides: Overrides as on the command line. A DataFrame among them is the data.
        **settings: Further overrides. `a__b=1` stands for `a.b=1`, and a DataFrame may stand for any path, as in
            `dataset__items_path`.

    Returns:
        One outcome per job.
    """
    all_overrides = as_overrides(overrides, settings)
    is_search = any(override.startswith("search=") for override in all_overrides)
    is_sweep = is_search or any(len(expand_override(override, sweep=True)) > 1 for override in all_overrides)
    _, job_results = launch(all_overrides, is_sweep)
    raise_failures(job_results)
    return [Outcome(**vars(job_result)) for job_result in job_results]


def report(
    *folders: str | Path,
    metrics: Sequence[str] = (),
    names: Mapping[str, str] | None = None,
    digits: int | None = None,
    baseline: str | None = None,
) -> Report:
    """Compare the runs under `folders`, and describe any fitted model among them.

    Any keyword joins the comparisons into one table for a paper, with the data sets side by side. Its LaTeX needs the
    `booktabs` package.

    Args:
        *folders: Run or sweep directories, or saved models.
        metrics: The metrics to show, in order; by default each task's first.
        names: Display names, by model label, metric, or data set name.
        digits: The number of decimal places.
        baseline: The label of the model to test the others against. The report's `frame` has the p-values.

    Returns:
        The report.
    """
    options = PublicationOptions(tuple(metrics), names or {}, digits, baseline)
    directories = [Path(directory).expanduser() for directory in folders]
    return build_report(directories, None if options == PublicationOptions() else options)


def add_config_dir(folder: str | Path) -> None:
    """Add the models and other options in the directory `folder`, as `--config-dir` does."""
    catalog.add_config_dir(folder)
