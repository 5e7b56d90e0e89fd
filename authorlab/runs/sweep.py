"""Run a sweep's jobs, in this process or through one of Hydra's launchers."""

import logging
import os
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from hydra.types import HydraContext
from omegaconf import DictConfig, open_dict

from authorlab.config.catalog import get_config_directories, set_config_directories
from authorlab.config.composition import compose_config, initialize_hydra
from authorlab.runs.planning import Job, add_dataset_option
from authorlab.utils.errors import UserError, format_error
lazy from authorlab.runs.job import run_job

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobResult:
    """How a job ended.

    Attributes:
        job: The job.
        folder: Its run directory, or None if it failed.
        results: The contents of its `results.json`, or None if it failed.
        error: The message of its failure, if any.
    """

    job: Job
    folder: Path | None = None
    results: dict[str, Any] | None = None
    error: str | None = None


def raise_failures(job_results: list[JobResult]) -> None:
    """Raise one `UserError` that counts the failed jobs and quotes the first, if any failed."""
    failed = [job_result for job_result in job_results if job_result.error]
    if failed:
        raise UserError(f"{len(failed)} of {len(job_results)} jobs failed; {failed[0].job.label}: {failed[0].error}")


def run_sweep(jobs: list[Job], sweep_directory: Path, evaluates: bool = True) -> list[JobResult]:
    """Run `jobs` in subdirectories of `sweep_directory`. One job's failure does not stop the others."""
    config = compose_config(add_dataset_option(jobs[0].overrides))
    if config.hydra.runtime.choices["hydra/launcher"] == "basic":
        return [_run_catching_errors(job, sweep_directory, evaluates) for job in jobs]
    with open_dict(config):
        config.hydra.sweep.dir = str(sweep_directory.resolve() / ".launcher")
    no_callbacks: Any = Callback()
    with initialize_hydra() as global_hydra:
        hydra_context = HydraContext(global_hydra.config_loader(), no_callbacks)
    # The jobs are already composed, so the launcher passes only their indices.
    worker = partial(_run_in_worker, jobs, sweep_directory.resolve(), evaluates, Path.cwd(), get_config_directories())
    launcher = Plugins.instance().instantiate_launcher(hydra_context=hydra_context, task_function=worker, config=config)
    try:
        job_returns = launcher.launch([[f"+job={index}"] for index in range(len(jobs))], initial_job_idx=0)
    except RuntimeError as error:  # a worker was killed, or the scheduler rejected the jobs
        raise UserError(
            f"the launcher failed ({format_error(error)[:300]}); the same command resumes the sweep"
        ) from error
    return [job_return.return_value for job_return in job_returns]


def _run_in_worker(
    jobs: list[Job],
    sweep_directory: Path,
    evaluates: bool,
    working_directory: Path,
    config_directories: list[Path],
    config: DictConfig,
) -> JobResult:
    """Run `jobs[config.job]` in a worker, which may be reused from a sweep with other directories."""
    set_config_directories(config_directories)
    if cpu_count := os.environ.get("SLURM_CPUS_PER_TASK"):  # joblib sets the thread count itself
        os.environ.setdefault("OMP_NUM_THREADS", cpu_count)
    with chdir(working_directory):
        return _run_catching_errors(jobs[config.job], sweep_directory, evaluates)


def _run_catching_errors(job: Job, sweep_directory: Path, evaluates: bool) -> JobResult:
    try:
        run_directory, results = run_job(job, sweep_directory, evaluates)
    except Exception as error:
        if not isinstance(error, UserError | OSError | MemoryError):
            logger.exception("%s failed", job.label)
        return JobResult(job, error=format_error(error))
    logger.info("Finished %s", job.label)
    return JobResult(job, run_directory, results)
