"""Run a command line as one job, a sweep or a search."""

from pathlib import Path

from authorlab.config.overrides import get_key
from authorlab.runs.planning import is_multirun, plan_jobs
from authorlab.runs.run_directory import get_sweep_directory
from authorlab.runs.sweep import JobResult, run_sweep
from authorlab.utils.errors import UserError
lazy from authorlab.runs.job import run_job
lazy from authorlab.runs.search import run_search


def launch(overrides: list[str], sweep: bool = False, evaluates: bool = True) -> tuple[Path, list[JobResult]]:
    """Run the jobs that `overrides` describe.

    Args:
        overrides: The overrides as the user typed them.
        sweep: Whether a key may have several values.
        evaluates: True to evaluate on the task's folds, and False to fit on all the data.

    Returns:
        The run or sweep directory, and the result of each job.
    """
    if "search" in map(get_key, overrides):
        if not evaluates:
            raise UserError("search with `authorlab run`, then fit its best parameters")
        return run_search(overrides)
    jobs = plan_jobs(overrides, sweep or is_multirun(overrides), evaluates)
    if len(jobs) > 1 or sweep or "hydra/launcher" in map(get_key, jobs[0].overrides):
        sweep_directory = get_sweep_directory(jobs[0].config, overrides)
        return sweep_directory, run_sweep(jobs, sweep_directory, evaluates)
    run_directory, results = run_job(jobs[0], None, evaluates)
    return run_directory, [JobResult(jobs[0], run_directory, results)]
