"""Convert an experiment file to overrides, so that its keys mean what they mean on the command line.

Besides Hydra's `defaults`, parameters and `hydra.sweeper.params`, the file can hold `overrides` as they would be typed,
and `jobs`: the rows of a table, each with its `overrides` and the values `published` in the experiment's `source`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from authorlab.config.catalog import read_config_file, require_option, resolve_defaults
from authorlab.config.overrides import as_override, expand_override, get_key, get_value

type SweepAxes = dict[str, list[str]]  # the single-valued overrides of each key

EXPERIMENT_KEYS = ("about", "source", "overrides", "jobs")
EXTENSIBLE_PREFIXES = ("trainer.", "callbacks.", "task.metrics.")  # new keys here are validated where they are used
SWEEP_PREFIX = "hydra.sweeper.params."


@dataclass(frozen=True)
class Experiment:
    """An experiment file, merged with those that it extends.

    Attributes:
        overrides: The overrides that all its jobs share.
        jobs: The rows of its table, each with `overrides` and `published`.
        source: The publication that reports the `published` values.
    """

    overrides: list[str]
    jobs: list[dict[str, Any]]
    source: str


def read_experiment(name: str) -> Experiment:
    """Read the experiment `name`, resolving its defaults list with Hydra."""
    require_option("experiment", name)
    defaults = resolve_defaults("config", [as_override("experiment", name)])
    base_choices = resolve_defaults("config").overrides.override_choices
    overrides = [
        f"~{group}" if choice is None else as_override(group, choice)
        for group, choice in defaults.overrides.override_choices.items()
        if group != "experiment" and (group, choice) not in base_choices.items()
    ]
    merged: dict[str, Any] = {}
    for default in defaults.defaults:
        if str(default.config_path).startswith("experiment/"):
            content = read_config_file(str(default.config_path))
            overrides += _to_overrides(content)
            merged |= content
    return Experiment(overrides, merged.get("jobs") or [{}], merged.get("source", name))


def expand_experiment(override: str, user_axes: SweepAxes) -> list[tuple[SweepAxes, dict[str, Any]]]:
    """Combine an experiment's rows with the command line, which takes precedence.

    Args:
        override: `experiment=NAME`.
        user_axes: The command line's other overrides. A value that some rows have selects those rows.

    Returns:
        For each row, its sweep axes and its `published` entry, which is empty if the row has none.
    """
    experiment = read_experiment(get_value(override))
    shared_axes = _to_axes([override, *experiment.overrides])
    rows = [(_to_axes(job.get("overrides", [])), job.get("published")) for job in experiment.jobs]
    for key, values in user_axes.items():
        if not any(key in axes for axes, _ in rows):
            shared_axes[key] = values
        elif selected := [
            (axes, published) for axes, published in rows if key in axes and set(axes[key]) <= set(values)
        ]:
            rows = selected
        else:
            # A published value stays comparable under another encoder, but not under another model or protocol.
            rows = [
                (axes | {key: values}, published if key == "encoder" else None) if key in axes else (axes, published)
                for axes, published in rows
            ]
    return [
        (shared_axes | axes, {"source": experiment.source, "figures": published} if published else {})
        for axes, published in rows
    ]


def _to_overrides(content: dict[str, Any]) -> list[str]:
    """Convert the `content` of an experiment file, or of one of its jobs, to command-line overrides."""
    overrides = []
    for key, value in _iter_leaves({key: value for key, value in content.items() if key not in EXPERIMENT_KEYS}):
        is_interpolated_variable = f"${{{key}}}" in str(content)
        if key.startswith(SWEEP_PREFIX):
            overrides.append(f"{key.removeprefix(SWEEP_PREFIX)}={value}")
        elif key.startswith(EXTENSIBLE_PREFIXES) or is_interpolated_variable:
            overrides.append("++" + as_override(key, value))
        else:
            overrides.append(as_override(key, value))
    return overrides + list(content.get("overrides") or [])


def _iter_leaves(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of each leaf of `tree`."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _iter_leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _to_axes(overrides: list[str]) -> SweepAxes:
    return {get_key(override): expand_override(override, sweep=True) for override in overrides}
