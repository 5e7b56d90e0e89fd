"""Expand a command line to its jobs, each composed and validated before any starts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from authorlab.config.composition import UnknownKeyError, compose_config, resolve_config
from authorlab.config.experiments import expand_experiment, read_experiment
from authorlab.config.overrides import expand_override, get_key, get_value
from authorlab.runs.compatibility import check_compatibility
from authorlab.utils.errors import UserError
lazy from authorlab.datasets.load import select_dataset_option


@dataclass(frozen=True)
class Job:
    """One resolved config.

    Attributes:
        config: The resolved config, as plain values.
        overrides: The single-valued overrides that produce it.
        varied: Those of them that distinguish it from the sweep's other jobs.
        monitor: Receives the logged values of a search's trial, and raises `PrunedError` to stop it.
    """

    config: dict[str, Any]
    overrides: list[str]
    varied: list[str]
    monitor: Callable[[Mapping[str, float]], None] | None = None

    @property
    def label(self) -> str:
        """The varied overrides, group choices first, or else the model's name."""
        ordered = sorted(self.varied, key=lambda override: "." in get_key(override))
        return " ".join(ordered) or self.config["model"]["name"]


def plan_jobs(overrides: list[str], sweep: bool = False, evaluates: bool = True, in_sweep: bool = False) -> list[Job]:
    """Compose and validate the jobs of a command line.

    Args:
        overrides: The overrides as the user typed them.
        sweep: Whether a key may have several values.
        evaluates: Whether the jobs evaluate on the task (`run`), so that the model must meet its needs, or only `fit`.
        in_sweep: Whether even a single job goes in a sweep directory.

    Returns:
        One job per distinct combination of overrides.
    """
    configs = _compose_combinations(overrides, sweep)
    keys = {get_key(override) for override in overrides}
    if "output_dir" in keys and keys & {"hydra.run.dir", "hydra.sweep.dir"}:
        raise UserError("give either output_dir or hydra.run.dir and hydra.sweep.dir, not both")
    mode = "sweep" if sweep or in_sweep or len(configs) > 1 else "run"
    for config in configs.values():
        directories = config.pop("hydra")
        hydra_directory = directories[mode] or directories["run"] or directories["sweep"]
        config["output_dir"] = config["output_dir"] or hydra_directory or None
        check_compatibility(config, evaluates)
    task_names = sorted({config["task"]["name"] for config in configs.values()})
    if len(task_names) > 1 and not keys & {"task", "experiment"}:
        raise UserError(f"these models' default tasks differ ({', '.join(task_names)}); choose one with task=")
    shared = set.intersection(*map(set, configs))
    return [
        Job(config, list(job_overrides), [override for override in job_overrides if override not in shared])
        for job_overrides, config in configs.items()
    ]


def is_multirun(overrides: list[str]) -> bool:
    """Return whether `hydra.mode` requests a sweep, on the command line or in the experiment."""
    experiments = [get_value(item) for item in overrides if get_key(item) == "experiment" and "," not in item]
    inherited = [override for name in experiments for override in read_experiment(name).overrides]
    modes = [get_value(override) for override in inherited + overrides if get_key(override) == "hydra.mode"]
    return modes[-1:] == ["MULTIRUN"]


def add_dataset_option(overrides: list[str]) -> list[str]:
    """Prepend `dataset=table` or `dataset=folder` if `overrides` give `dataset.path` and no `dataset`."""
    values = {get_key(override): get_value(override) for override in overrides}
    path = values.get("dataset.path", "null")
    if path == "null" or "dataset" in values:
        return overrides
    return [f"dataset={select_dataset_option(path.strip('\'"'))}", *overrides]


def _compose_combinations(overrides: list[str], sweep: bool) -> dict[tuple[str, ...], dict[str, Any]]:
    """Return each job's config by its overrides. A key that no job has is an error."""
    configs: dict[tuple[str, ...], dict[str, Any]] = {}
    unknown_key_errors: dict[str, UnknownKeyError] = {}
    for combination, published in _iter_combinations(overrides, sweep):
        applied, config = _compose_known_keys(combination, unknown_key_errors)
        if published:
            config["published"] = published
        configs.setdefault(tuple(applied), config)
    applied_keys = {get_key(override) for applied_overrides in configs for override in applied_overrides}
    experiments = [override for override in overrides if get_key(override) == "experiment"]
    for key, error in unknown_key_errors.items():
        if key not in applied_keys:
            if key in map(get_key, overrides) or overrides == experiments:
                raise error
            # The experiment's key may belong to a model that the command line replaced, so check the experiment alone.
            _compose_combinations(experiments, sweep)
    return configs


def _iter_combinations(overrides: list[str], sweep: bool) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Yield each job's single-valued overrides, with the values that its experiment lists as published."""
    user_axes = {get_key(override): expand_override(override, sweep) for override in overrides}
    experiments = user_axes.pop("experiment", [])
    rows = [row for experiment in experiments for row in expand_experiment(experiment, user_axes)]
    for axes, published in rows or [(user_axes, {})]:
        for combination in product(*axes.values()):
            yield list(combination), published


def _compose_known_keys(overrides: list[str], errors: dict[str, UnknownKeyError]) -> tuple[list[str], dict[str, Any]]:
    """Compose a job without the keys that it lacks, recording those in `errors`.

    This lets `model=average,kdgea model.iterations=50` apply to the model that has the parameter.
    """
    try:
        return overrides, resolve_config(compose_config(add_dataset_option(overrides)))
    except UnknownKeyError as error:
        remaining = [override for override in overrides if get_key(override) != error.key]
        if remaining == overrides:
            raise
        errors.setdefault(error.key, error)
        return _compose_known_keys(remaining, errors)
