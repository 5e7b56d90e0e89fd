"""Search for hyperparameters with Optuna, on validation data. The study is stored in the sweep directory."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from shlex import quote
from typing import Any, Literal

import optuna
import yaml
from filelock import FileLock, Timeout
from hydra.core.override_parser.types import IntervalSweep
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState
from pydantic import PositiveInt

from authorlab.config.catalog import get_config_directories
from authorlab.config.instantiation import call_with_config
from authorlab.config.overrides import as_override, expand_override, get_key, get_value, parse_override
from authorlab.core.metric import find_metric
from authorlab.datasets.load import get_load_options, load_corpus
from authorlab.datasets.preprocessing.checksum import compute_exact_checksum
from authorlab.runs.fingerprint import compute_fingerprint
from authorlab.runs.planning import Job, plan_jobs
from authorlab.runs.run_directory import get_sweep_directory
from authorlab.runs.sweep import JobResult, run_sweep
from authorlab.utils.console import suppress_logging
from authorlab.utils.errors import PrunedError, UserError
from authorlab.utils.files import hash_json, write_text

# The overrides that are left out of the experiment file of the best trial.
SEARCH_ONLY_KEYS = ("experiment", "search", "hydra", "output_dir", "task.part")

logger = logging.getLogger(__name__)


@dataclass
class SearchConfig:
    """The parameters of the `search` group.

    Attributes:
        sampler: Optuna's tree-structured Parzen estimator, or random search.
        trials: The total number of trials, including those of earlier invocations.
        parallel: The number of trials handed to the launcher at a time.
        metric: The metric to optimise; by default the task's first.
        prune: Whether to stop a trial whose `val_loss` is worse than the median of earlier trials at that epoch. It
            applies to a search over numeric parameters that uses no launcher.
    """

    sampler: Literal["tpe", "random"]
    trials: PositiveInt
    parallel: PositiveInt
    metric: str | None
    prune: bool = True


def run_search(overrides: list[str]) -> tuple[Path, list[JobResult]]:
    """Run the trials that the study still lacks, and write the best parameters as `experiment/best.yaml`.

    Args:
        overrides: The command line. Its swept keys are the search space.

    Returns:
        The sweep directory, and the results of the trials that succeeded in this call.
    """
    if "task.part=test" in overrides:
        raise UserError("a search never scores on test data; drop task.part=test, then run the best parameters")
    fixed_overrides, space = _split_search_space(overrides)
    example_overrides = [_format_override(key, _get_example_value(values)) for key, values in space.items()]
    jobs = plan_jobs(fixed_overrides + example_overrides, in_sweep=True)
    if len(jobs) > 1:
        raise UserError("this experiment has several jobs, and a search needs one; choose it, as with model=")
    config = jobs[0].config
    search_config = call_with_config(SearchConfig, config["search"], "search")
    directory = get_sweep_directory(config, overrides)
    data_checksum = compute_exact_checksum(load_corpus(config["dataset"], **get_load_options(config["task"])))
    study_name = hash_json([compute_fingerprint(config, data_checksum, True), str(space), search_config.metric])[:16]
    sampler_class = optuna.samplers.TPESampler if search_config.sampler == "tpe" else optuna.samplers.RandomSampler
    # A categorical choice, such as a loss or an encoder, may change the meaning of `val_loss`.
    is_numeric = all(re.fullmatch(r"[-+.e\d]+", str(_get_example_value(values))) for values in space.values())
    is_local = not any(get_key(override) == "hydra/launcher" for override in jobs[0].overrides)
    prunes = search_config.prune and is_numeric and is_local
    results = []
    with _open_study(directory, study_name) as study:
        while (finished_count := _count_finished_trials(study)) < search_config.trials:
            # Seeding by the count makes a resumed search propose what an uninterrupted one would.
            study.sampler = sampler_class(seed=(config["seed"] * 100_003 + finished_count) % 2**32)
            batch_size = min(search_config.parallel, search_config.trials - finished_count)
            trials = [study.ask(space) for _ in range(batch_size)]
            results += _run_trials(study, trials, fixed_overrides, directory, search_config.metric, prunes)
        if not study.get_trials(states=[TrialState.COMPLETE]):
            raise UserError(f"every trial failed; the first with: {study.trials[0].user_attrs.get('error')}")
        _write_best_experiment(directory, fixed_overrides, study.best_trial)
    return directory, results


def _split_search_space(overrides: list[str]) -> tuple[list[str], dict[str, BaseDistribution]]:
    """Return the fixed overrides, and the distribution of each swept key, or else of the model's `space`."""
    swept = [override for override in overrides if _is_swept(override)]
    fixed = [expand_override(override, sweep=False)[0] for override in overrides if override not in swept]
    if not swept:
        default_space = plan_jobs(fixed)[0].config["model"].get("space", [])
        swept = [override for override in default_space if get_key(override) not in map(get_key, fixed)]
    if not swept:
        raise UserError(
            "there is nothing to search; give ranges, such as 'model.x=interval(0.1,10)' or model.y=5,10,20"
        )
    if any(get_key(override).startswith(("task", "seed")) for override in swept):
        raise UserError("trials must share their task and seed to be comparable; sweep those with -m, without search=")
    return fixed, {override.partition("=")[0]: _to_distribution(override) for override in swept}


def _is_swept(override: str) -> bool:
    parsed = parse_override(override)
    return parsed is not None and parsed.is_sweep_override() and "path" not in get_key(override)


def _to_distribution(override: str) -> BaseDistribution:
    """Convert a sweep `override`, an interval or a list of choices, to an Optuna distribution."""
    parsed = parse_override(override)
    sweep = parsed.value() if parsed else None
    if not isinstance(sweep, IntervalSweep):
        return CategoricalDistribution([get_value(choice) for choice in expand_override(override, sweep=True)])
    distribution_class: Any = IntDistribution if isinstance(sweep.start, int) else FloatDistribution
    try:
        return distribution_class(sweep.start, sweep.end, log="log" in sweep.tags)
    except ValueError as error:
        raise UserError(f"cannot search {override}: {error}") from None


def _get_example_value(distribution: Any) -> Any:
    return distribution.choices[0] if isinstance(distribution, CategoricalDistribution) else distribution.high


def _format_override(key: str, value: Any) -> str:
    """Return the override for a sampled `value`, rounding a float to four significant digits."""
    return as_override(key, float(f"{value:.4g}")) if isinstance(value, float) else f"{key}={value}"


@contextmanager
def _open_study(directory: Path, name: str) -> Iterator[optuna.Study]:
    """Open the study under an exclusive lock, so that any trial still marked as running was interrupted."""
    directory.mkdir(parents=True, exist_ok=True)
    search_lock = FileLock(directory / ".search.lock")
    try:
        search_lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for the search that is running in %s.", directory)
        search_lock.acquire()
    try:
        with suppress_logging((optuna.logging.get_logger("optuna").name,)):
            journal_lock: Any = FileLock(directory / ".study.lock")  # Optuna's default lock outlives a killed process
            storage = JournalStorage(JournalFileBackend(str(directory / "study.journal"), journal_lock))
            study = optuna.create_study(
                study_name=name,
                storage=storage,
                load_if_exists=True,
                pruner=optuna.pruners.MedianPruner(n_warmup_steps=2),
            )
            for trial in study.get_trials(states=[TrialState.RUNNING]):
                study.tell(trial.number, state=TrialState.FAIL)
            yield study
    finally:
        search_lock.release()


def _count_finished_trials(study: optuna.Study) -> int:
    return len(study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]))


def _run_trials(
    study: optuna.Study,
    trials: list[optuna.Trial],
    fixed_overrides: list[str],
    directory: Path,
    metric_name: str | None,
    prunes: bool,
) -> list[JobResult]:
    """Run `trials` as one sweep, report each to `study`, and return the results of those that succeeded."""
    planned: list[tuple[optuna.Trial, Job]] = []
    for trial in trials:
        varied = [_format_override(key, value) for key, value in trial.params.items()]
        try:
            (job,) = plan_jobs([*fixed_overrides, *varied, "task.part=validation"])
        except UserError as error:
            _record_failure(study, trial, str(error))
        else:
            planned.append(
                (trial, replace(job, varied=varied, monitor=partial(_report_loss, trial) if prunes else None))
            )
    job_results = run_sweep([job for _, job in planned], directory) if planned else []
    for (trial, job), job_result in zip(planned, job_results):
        if trial.user_attrs.get("is_pruned"):
            logger.info("Pruned trial %d.", trial.number)
            study.tell(trial, state=TrialState.PRUNED)
            continue
        if job_result.results is None:
            _record_failure(study, trial, job_result.error)
            continue
        values = job_result.results["metrics"]
        name = metric_name or next(iter(values))
        if name not in values:
            raise UserError(f"search.metric={name} is not measured; choose from {', '.join(values)}")
        metric = find_metric(job.config["task"], name)
        if metric.higher_is_better is None:
            raise UserError(f"{name} has no better direction; choose a search.metric that has higher_is_better")
        trial.set_user_attr("score", f"{name} {values[name]:.4g}")
        study.tell(trial, metric.loss(values[name]))
    return [job_result for job_result in job_results if job_result.results]


def _report_loss(trial: optuna.Trial, values: Mapping[str, float]) -> None:
    """Report the first fold's `val_loss`, if it is among `values`, and raise `PrunedError` if `trial` should stop."""
    if "val_loss" not in values:
        return
    epoch = trial.user_attrs.get("epoch_count", 0)
    trial.set_user_attr("epoch_count", epoch + 1)
    trial.report(values["val_loss"], epoch)
    if trial.should_prune():
        trial.set_user_attr("is_pruned", True)
        raise PrunedError(f"pruned after {epoch + 1} epochs")


def _record_failure(study: optuna.Study, trial: optuna.Trial, error: str | None) -> None:
    """Mark `trial` as pruned rather than failed, which steers the sampler away from its parameters."""
    logger.warning("Trial %d failed: %s", trial.number, error)
    trial.set_user_attr("error", error)
    study.tell(trial, state=TrialState.PRUNED)


def _write_best_experiment(directory: Path, fixed_overrides: list[str], best_trial: optuna.trial.FrozenTrial) -> None:
    best_overrides = [_format_override(key, value) for key, value in best_trial.params.items()]
    (job,) = plan_jobs(fixed_overrides + best_overrides)
    score = best_trial.user_attrs["score"]
    content = {
        "about": f"The best parameters of a search, with a validation {score}.",
        "overrides": [override for override in job.overrides if not get_key(override).startswith(SEARCH_ONLY_KEYS)],
    }
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    write_text(directory / "experiment" / "best.yaml", f"# @package _global_\n{text}")
    flags = " ".join(f"--config-dir {quote(str(path))}" for path in [*get_config_directories(), directory])
    print(f"Best: {' '.join(best_overrides)}, with a validation {score}")
    print(f"Test it with: authorlab run {flags} experiment=best")
