"""Run one job, from its config to its run directory. `results.json` is written last, and marks a finished run."""

import logging
import shutil
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from authorlab.config.catalog import get_config_directories
from authorlab.config.instantiation import instantiate
from authorlab.core.context import Context, build_context
from authorlab.core.corpus import Corpus
from authorlab.core.metric import load_metrics
from authorlab.core.persistence import extract_job_config, find_config_paths, save_pipeline
from authorlab.core.pipeline import Pipeline
from authorlab.core.task import Task
from authorlab.datasets.load import get_load_options, load_corpus
from authorlab.datasets.preprocessing.checksum import compute_exact_checksum
from authorlab.datasets.preprocessing.corpus_builder import summarize_corpus
from authorlab.runs.evaluate import evaluate, iter_selected_folds
from authorlab.runs.fingerprint import compute_code_version, compute_fingerprint
from authorlab.runs.planning import Job
from authorlab.runs.run_directory import (
    PARTIAL_DIRECTORY,
    RUN_FORMAT_VERSION,
    list_candidate_directories,
    lock_run_directory,
    mark_failed,
)
from authorlab.serialization.model_files import read_verified_manifest
from authorlab.utils.errors import UserError
from authorlab.utils.files import hash_json, read_json, write_json
from authorlab.utils.timing import collect_stage_devices, collect_stage_times, measure_stage

logger = logging.getLogger(__name__)


def run_job(job: Job, sweep_directory: Path | None, evaluates: bool) -> tuple[Path, dict[str, Any]]:
    """Run `job`, resume it, or return its results if it has already finished.

    Args:
        job: The job to run.
        sweep_directory: The parent of its run directory, if it is part of a sweep.
        evaluates: True to evaluate on the task's folds, and False to fit on all the data.

    Returns:
        The run directory, and the contents of its `results.json`.
    """
    config = job.config
    get_config_directories()  # makes plug-ins importable in a launcher's worker
    collect_stage_times()  # discards the records of earlier work
    collect_stage_devices()
    # Everything that can be rejected is built before the run directory is.
    template = Pipeline(config)
    task = instantiate(config["task"], "task")
    tracker = instantiate(config["logger"], "logger")
    context = build_context(config)
    load_metrics(config["task"])
    with measure_stage("load"):
        load_options = get_load_options(config["task"], None if evaluates else config["model"])
        data = load_corpus(config["dataset"], **load_options)
        if evaluates:
            next(iter_selected_folds(task, data))
    provenance = _build_provenance(job, data, evaluates)
    candidates = list_candidate_directories(config["output_dir"], sweep_directory, job.label, provenance["fingerprint"])
    with lock_run_directory(candidates, config, provenance) as run_directory:
        _discard_damaged_model(run_directory, evaluates)
        if (run_directory / "results.json").exists():
            logger.info("Skipping %s: %s has its results.", job.label, run_directory)
            return run_directory, read_json(run_directory / "results.json")
        logger.info("%s", summarize_corpus(data))
        if (run_directory / PARTIAL_DIRECTORY).exists():
            logger.info("Resuming %s", run_directory)
        results: dict[str, Any] = {}
        with ExitStack() as cleanup:
            cleanup.callback(mark_failed, run_directory)
            tracker.job_type = task.part if evaluates else "fit"
            tracker.start(run_directory, config, job.label, sweep_directory.name if sweep_directory else None)
            cleanup.callback(lambda: tracker.finish(results.get("metrics")))
            context = replace(context, tracker=tracker, run_directory=run_directory, monitor=job.monitor)
            folds = _fit_and_evaluate(template, task, data, context, run_directory, config, evaluates)
            results = _write_results(run_directory, folds, task.part if evaluates else "all")
    return run_directory, results


def _build_provenance(job: Job, data: Corpus, evaluates: bool) -> dict[str, Any]:
    return {
        "fingerprint": compute_fingerprint(job.config, compute_exact_checksum(data), evaluates),
        "version": compute_code_version(job.config),
        "started": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "inputs": [str(path.resolve()) for path in find_config_paths(job.config)],
        "overrides": job.overrides,
        "checksums": {"data": data.source.checksum},
        "data": {
            "rows": len(data),
            "authors": len(data.authors),
            "dropped": data.source.dropped,
            "columns": data.source.columns,
        },
    }


def _fit_and_evaluate(
    template: Pipeline,
    task: Task,
    data: Corpus,
    context: Context,
    run_directory: Path,
    config: dict[str, Any],
    evaluates: bool,
) -> list[dict[str, Any]]:
    """Save a fitted model in `run_directory`, and return the record of each evaluated fold."""

    def save_model(pipeline: Pipeline) -> None:
        if not (run_directory / "model").exists():  # a resumed job may have saved it already
            job_config = {**extract_job_config(config), "checksum": data.source.checksum}
            save_pipeline(pipeline, run_directory / "model", job_config)

    if evaluates:
        return evaluate(template, task, load_metrics(config["task"]), data, context, run_directory, save_model)
    save_model(template.fit(task.training_rows(data), context))
    return []


def _write_results(run_directory: Path, folds: list[dict[str, Any]], part: str) -> dict[str, Any]:
    provenance = read_json(run_directory / "provenance.json")
    split_checksums = [fold.pop("checksum") for fold in folds]
    provenance["checksums"] |= {"split": hash_json(split_checksums), "folds": split_checksums}
    write_json(run_directory / "provenance.json", provenance)
    results = {
        "format": RUN_FORMAT_VERSION,
        "part": part,
        "metrics": pd.DataFrame([fold["metrics"] for fold in folds]).mean().to_dict(),
        "folds": folds,
        "seconds": collect_stage_times(),
        "devices": collect_stage_devices(),
    }
    write_json(run_directory / "results.json", results)
    shutil.rmtree(run_directory / PARTIAL_DIRECTORY, ignore_errors=True)
    return results


def _discard_damaged_model(run_directory: Path, evaluates: bool) -> None:
    """Delete a damaged model and its results, so that the job runs again. An evaluation may lack its model."""
    is_finished_fit = not evaluates and (run_directory / "results.json").exists()
    if not (run_directory / "model").exists() and not is_finished_fit:
        return
    try:
        read_verified_manifest(run_directory / "model")
    except UserError:
        logger.warning("The model in %s is damaged; fitting it again.", run_directory)
        (run_directory / "results.json").unlink(missing_ok=True)
        for name in (PARTIAL_DIRECTORY, "model"):
            shutil.rmtree(run_directory / name, ignore_errors=True)
