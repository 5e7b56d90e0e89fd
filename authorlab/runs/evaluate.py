"""The evaluation loop: split, fit, evaluate. Each fold is written as it ends, so an interrupted run keeps it."""

import hashlib
import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.metric import Metric
from authorlab.core.pipeline import Pipeline, fit_together
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation, Task
from authorlab.datasets.preprocessing.corpus_builder import describe_counts
from authorlab.runs.run_directory import PARTIAL_DIRECTORY
from authorlab.utils.console import track_progress
from authorlab.utils.errors import DivergedError, UserError
from authorlab.utils.files import read_json, write_atomically, write_json
from authorlab.utils.timing import measure_stage

logger = logging.getLogger(__name__)


def iter_selected_folds(task: Task, data: Corpus) -> Iterator[Fold]:
    """Yield all the folds of `task` on `data`, or only the one that `task.fold` selects."""
    fold_count = 0
    for fold in task.split(data):
        if task.selected_fold is None:
            yield fold
        elif task.selected_fold == fold_count:
            yield fold
            return
        fold_count += 1
    if not fold_count:
        raise UserError("the task has no fold on this data; check task.candidates")
    if task.selected_fold is not None:
        raise UserError(f"task.fold={task.selected_fold} is out of range: the data has {fold_count} folds")


def evaluate(
    template: Pipeline,
    task: Task,
    metrics: list[Metric],
    data: Corpus,
    context: Context,
    run_directory: Path,
    save_model: Callable[[Pipeline], None],
) -> list[dict[str, Any]]:
    """Fit and evaluate each unfinished fold, then write the tables of all folds as Parquet files.

    Args:
        template: The unfitted pipeline, which is cloned for each fold.
        task: Supplies the folds and evaluates them.
        metrics: The metrics that the task's config declares.
        data: The full corpus.
        context: The job's context.
        run_directory: Where the tables and the per-fold results go.
        save_model: Called with the first fold's fitted pipeline.

    Returns:
        For each fold, its indices, metrics, row counts and split checksum.
    """
    fold_directories: list[Path] = []

    def iter_unfinished_folds() -> Iterator[Fold]:
        for fold in iter_selected_folds(task, data):
            fold_directories.append(_get_fold_directory(run_directory, fold))
            if not fold_directories[-1].exists():
                yield fold

    with track_progress("Folds", task.estimate_fold_count(data)) as advance:
        for fold, pipeline in fit_folds(template, iter_unfinished_folds(), context):
            with measure_stage("evaluate"):
                evaluations = task.evaluate(pipeline, fold)
                evaluations = {method: evaluation.measured(metrics) for method, evaluation in evaluations.items()}
            fold_directory = _get_fold_directory(run_directory, fold)
            if fold_directory == fold_directories[0]:
                save_model(pipeline)
                _log_split_issues(fold)
            _write_fold(fold_directory, fold, evaluations)
            advance(1)
    _concatenate_tables(fold_directories, run_directory)
    return [read_json(directory / "fold.json") for directory in fold_directories]


def fit_folds(template: Pipeline, folds: Iterator[Fold], context: Context) -> Iterator[tuple[Fold, Pipeline]]:
    """Yield each of `folds` with a clone of `template` fitted to it, batching as many folds as the model requests."""
    for first_fold in folds:
        batch_size = template.model.folds_at_once(first_fold.train, context)
        batch = [first_fold, *islice(folds, batch_size - 1)]
        pipelines = [template.clone() for _ in batch]
        fit_together(pipelines, [fold.train for fold in batch], [build_fold_context(context, fold) for fold in batch])
        yield from zip(batch, pipelines)
        if context.checkpoints:
            shutil.rmtree(context.checkpoints, ignore_errors=True)


def build_fold_context(context: Context, fold: Fold) -> Context:
    """Return `context` with the random streams of `fold`, and its prefix for logged values."""
    prefix = ""
    if fold.repeat:
        prefix = f"repeat{fold.repeat}/fold{fold.number}/"
    elif fold.number:
        prefix = f"fold{fold.number}/"
    return replace(context, key=(*context.key, fold.repeat, fold.number), name=prefix, validation=fold.validation)


def flatten_metrics(evaluations: dict[str, Evaluation]) -> dict[str, float]:
    """Return the primary method's metrics by name and, if there are several methods, each as `metric/method`."""
    metrics = dict(next(iter(evaluations.values())).metrics)
    if len(evaluations) > 1:
        for method, evaluation in evaluations.items():
            metrics |= {f"{name}/{method}": value for name, value in evaluation.metrics.items()}
    for name, value in metrics.items():
        if not isfinite(value):
            raise DivergedError(f"{name} is not finite; check the model's parameters and the data")
    return {name: float(value) for name, value in metrics.items()}


def _get_fold_directory(run_directory: Path, fold: Fold) -> Path:
    return run_directory / PARTIAL_DIRECTORY / f"{fold.repeat}-{fold.number}"


def _log_split_issues(fold: Fold) -> None:
    if any(fold.dropped.values()):
        logger.info("Left out %s.", describe_counts(fold.dropped))
    if fold.overlap:
        logger.warning("Test rows of the split column that have a duplicate in training: %s.", f"{fold.overlap:,}")


def _write_fold(directory: Path, fold: Fold, evaluations: dict[str, Evaluation]) -> None:
    indices = {"repeat": fold.repeat, "fold": fold.number}
    counts = {"train": len(fold.train), "test": len(fold.test), "authors": len(fold.train.authors), **fold.dropped}
    if fold.overlap:
        counts["overlap"] = fold.overlap
    record = {**indices, "metrics": flatten_metrics(evaluations), "counts": counts, "checksum": _hash_split(fold)}
    tables = defaultdict(list)
    for method, evaluation in evaluations.items():
        for name, table in {"predictions": evaluation.predictions, **evaluation.tables}.items():
            tables[name].append(table.assign(**indices, method=method))
    with write_atomically(directory) as temporary_directory:
        write_json(temporary_directory / "fold.json", record)
        for name, parts in tables.items():
            pd.concat(parts).to_parquet(temporary_directory / f"{name}.parquet", index=False)


def _concatenate_tables(fold_directories: list[Path], run_directory: Path) -> None:
    for name in sorted({file.name for directory in fold_directories for file in directory.glob("*.parquet")}):
        files = [directory / name for directory in fold_directories if (directory / name).exists()]
        with write_atomically(run_directory / name) as temporary_path:
            pd.concat(map(pd.read_parquet, files)).to_parquet(temporary_path, index=False)


def _hash_split(fold: Fold) -> str:
    """Hash the row indices and author counts of the training and test parts of `fold`."""
    digest = hashlib.sha256()
    for part in (fold.train, fold.test):
        digest.update(np.array(part.rows.index, np.int64).data)
        digest.update(np.array(part.authorship.indptr, np.int64).data)
    return digest.hexdigest()
