"""Compose one job's config with Hydra, and turn Hydra's errors into one-line messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from authorlab.config.catalog import find_option_files, get_config_directories, load_option, read_config_file
from authorlab.config.overrides import as_override, get_key, get_value
from authorlab.utils.errors import UserError, format_error

# Hydra's other keys configure directories, logging and sweeps, which authorlab manages itself.
SUPPORTED_HYDRA_OVERRIDE = re.compile(
    r"hydra(\.(run|sweep)\.dir=|\.mode=|/launcher=|\.launcher\.|\.job\.name=)"
    r"|hydra(\.job\.chdir=false|\.output_subdir=null|/sweeper=basic)$",
    re.IGNORECASE,
)
UNSUGGESTED_KEYS = ("about", "name", "needs", "provides", "space", "_target_", "hydra")


class UnknownKeyError(UserError):
    """An override sets a `key` that the job's config does not have."""

    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def initialize_hydra() -> Iterator[GlobalHydra]:
    """Initialize Hydra on authorlab's configs, and restore the state of the caller's Hydra application on exit."""
    previous_hydra = GlobalHydra.instance().hydra
    previous_config = HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module("authorlab.configs", "authorlab", version_base="1.3"):
            yield GlobalHydra.instance()
    finally:
        GlobalHydra.instance().hydra = previous_hydra
        HydraConfig.instance().cfg = previous_config


def compose_config(overrides: list[str]) -> DictConfig:
    """Compose the config, with its `hydra` node. An experiment must already be expanded into `overrides`."""
    config = _compose(complete_overrides(overrides))
    experiments = [get_value(override) for override in overrides if get_key(override) == "experiment"]
    config.hydra.runtime.choices.experiment = experiments[0] if experiments else None
    return config


def complete_overrides(overrides: list[str]) -> list[str]:
    """Validate `overrides`, spell out nested groups, and add the default model of a task that is given alone."""
    for override in overrides:
        key = get_key(override)
        if re.match("hydra[./]", key) and not SUPPORTED_HYDRA_OVERRIDE.match(override.lstrip("+")):
            raise UserError(f"{override} is not supported; Hydra's run.dir, sweep.dir, mode, job.name and launcher are")
        if key == "logger" and get_value(override).startswith("["):
            raise UserError("choose one logger; each also writes the CSV file")
    overrides = _expand_nested_groups([override for override in overrides if get_key(override) != "experiment"])
    values = {get_key(override): get_value(override) for override in overrides}
    if "model" not in values and values.get("task") in find_option_files("task"):
        default_model = load_option("task", values["task"]).get("usual_model")
        if default_model:
            return [f"model={default_model}", *overrides]
    return overrides


def build_search_path_override() -> str:
    """Return the override that adds the user's config directories to Hydra's search path."""
    return as_override("hydra.searchpath", [f"file://{directory}" for directory in get_config_directories()])


def resolve_config(config: DictConfig) -> dict[str, Any]:
    """Resolve a composed `config` to plain values. Its `hydra` key keeps only the `run` and `sweep` directories."""
    previous_config = HydraConfig.instance().cfg
    try:
        HydraConfig.instance().set_config(config)  # for ${hydra:...}
        job_config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        resolved: Any = OmegaConf.to_container(job_config, resolve=True, throw_on_missing=True)
        resolved["hydra"] = {"run": config.hydra.run.dir, "sweep": config.hydra.sweep.dir}
    except OmegaConfBaseException as error:
        raise UserError(f"set {error.full_key}: {str(error).splitlines()[0]}") from error
    finally:
        HydraConfig.instance().cfg = previous_config
    for key in ("dataset", "model", "seed"):
        if key not in resolved:
            raise UserError(f"{key} is required, and cannot be deleted from the config")
    fallbacks = {"trainer": {}, "callbacks": {}, "logger": read_config_file("logger/none"), "output_dir": None}
    return resolved | {key: resolved.get(key) or fallback for key, fallback in fallbacks.items()}


def _expand_nested_groups(overrides: list[str]) -> list[str]:
    """Rewrite `attributes=at` as `model@attributes=at`, which Hydra would otherwise take for a string value."""
    group_by_package = {"logger": "logger", "callbacks": "callbacks"}  # listed so that they accept null
    option_names = {"null", *find_option_files("model"), *find_option_files("encoder")}
    while True:
        expanded = [_expand_nested_group(override, group_by_package) for override in overrides]
        group_overrides = [override for override in expanded if _is_group(get_key(override))]
        if not any(get_value(override) in option_names for override in expanded if override not in group_overrides):
            return expanded
        choices = _compose(group_overrides).hydra.runtime.choices
        nested_groups = {key.partition("@")[2]: key for key in choices if "@" in key}
        if nested_groups.keys() <= group_by_package.keys():
            return expanded
        group_by_package |= nested_groups


def _expand_nested_group(override: str, group_by_package: dict[str, str]) -> str:
    group = group_by_package.get(get_key(override))
    if group is None or override.startswith("~"):
        return override
    return f"~{group}" if get_value(override) == "null" else f"{group}={get_value(override)}"


def _is_group(key: str) -> bool:
    return "/" in key or bool(find_option_files(key.partition("@")[0]))


def _compose(overrides: list[str], diagnose: bool = True) -> DictConfig:
    """Call `hydra.compose`. With `diagnose`, a failure due to an unknown key raises `UnknownKeyError`."""
    try:
        with initialize_hydra():
            return hydra.compose("config", [build_search_path_override(), *overrides], return_hydra_config=True)
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        options = ", ".join(option for option in error.options or [] if not option.startswith("_"))
        raise UserError(f"there is no {group} called {name}; choose from {options}") from error
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        if diagnose and isinstance(error, HydraException):
            _check_keys(overrides)
        raise UserError(format_error(error)[:300]) from error


def _check_keys(overrides: list[str]) -> None:
    """Raise `UnknownKeyError` for the first override whose group or key is not in the config."""
    pending = [override for override in overrides if _is_group(get_key(override))]
    applied: list[str] = []
    while True:  # a model's groups exist only once the model is selected
        config = _compose(applied, diagnose=False)
        choices = config.hydra.runtime.choices
        applicable = [override for override in pending if override[0] == "+" or get_key(override) in choices]
        if not applicable:
            break
        top_level = [override for override in applicable if get_key(override) == "model"] or applicable
        applied += top_level
        pending = [override for override in pending if override not in top_level]
    added_keys = tuple(get_key(override) for override in overrides if override.startswith("+"))
    for override in overrides:
        key = get_key(override)
        if override not in applied and override[0] not in "+~" and not key.startswith(added_keys):
            _require_key(config, key)


def _require_key(config: DictConfig, key: str) -> None:
    """Raise `UnknownKeyError`, with a suggestion, unless `config` has the dotted `key`."""
    node: Any = OmegaConf.to_container(config)
    prefix = ""
    for part in key.split("."):
        if not isinstance(node, dict) or part not in node:
            break
        node = node[part]
        prefix += f"{part}."
    else:
        return
    names = [str(name) for name in node if name not in UNSUGGESTED_KEYS] if isinstance(node, dict) else []
    if not prefix:
        names += ["experiment", "search"]
    if similar := get_close_matches(part, names, 1):
        advice = f"did you mean {prefix}{similar[0]}?"
    else:
        advice = f"{prefix[:-1] or 'the config'} has {', '.join(names) or 'none'}"
    raise UnknownKeyError(f"there is no parameter {key}; {advice}", key)
