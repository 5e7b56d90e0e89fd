"""Find the options of each config group, and load one without composing a job."""

import os
import sys
from collections.abc import Sequence
from copy import deepcopy
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

lazy from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
lazy from hydra._internal.defaults_list import DefaultsList, create_defaults_list
lazy from hydra._internal.utils import create_config_search_path
lazy from hydra.core.override_parser.overrides_parser import OverridesParser
lazy from hydra.errors import HydraException
lazy from omegaconf import OmegaConf
lazy from yaml import YAMLError

from authorlab.utils.errors import UserError, format_error

# The directories are kept in the environment, so that a launcher's workers inherit them.
CONFIG_DIRS_VARIABLE = "AUTHORLAB_CONFIG_DIRS"

type CatalogVersion = tuple[tuple[Path, ...], tuple[tuple[Path, int], ...]]


def add_config_dir(directory: str | Path) -> None:
    """Add the options in `directory`, which is laid out like `configs/`. Modules in or beside it become importable."""
    path = Path(directory).expanduser().resolve()
    if not path.is_dir():
        raise UserError(f"the config directory {directory} does not exist")
    if path not in get_config_directories():
        set_config_directories([*get_config_directories(), path])


def set_config_directories(directories: Sequence[Path]) -> None:
    """Replace the user's config directories, for this process and its children."""
    os.environ[CONFIG_DIRS_VARIABLE] = os.pathsep.join(map(str, directories))


def get_config_directories() -> list[Path]:
    """Return the user's config directories, and make sure that they and their parents are on `sys.path`."""
    directories = [Path(entry) for entry in os.environ.get(CONFIG_DIRS_VARIABLE, "").split(os.pathsep) if entry]
    for directory in directories:
        sys.path += [str(path) for path in (directory, directory.parent) if str(path) not in sys.path]
    return directories


def find_option_files(group: str) -> dict[str, Path]:
    """Return the YAML files of `group` by option name, including the shared bases whose names start with `_`."""
    paths = {}
    for directory in [*reversed(get_config_directories()), Path(str(files("authorlab.configs")))]:
        for file in (directory / group).rglob("*.yaml"):
            paths[file.relative_to(directory / group).with_suffix("").as_posix()] = file
    return dict(sorted(paths.items()))


def list_options(group: str) -> dict[str, dict[str, Any]]:
    """Return the result of `load_option` for each option of `group` that a user can select, by name."""
    return {name: load_option(group, name) for name in find_option_files(group) if not name.startswith("_")}


def load_option(group: str, name: str) -> dict[str, Any]:
    """Return an option's keys, merged over those of the options that it extends, with interpolations unresolved.

    The key `usual` holds the choices that its defaults list makes in other groups, such as a model's encoder.
    """
    require_option(group, name)
    return deepcopy(_load_option(group, name, _get_catalog_version()))


def require_option(group: str, name: str) -> None:
    """Raise `UserError`, with a suggestion, unless `group` has the option `name`."""
    names = find_option_files(group)
    if name not in names:
        similar = get_close_matches(name, names, 1)
        advice = f"did you mean {similar[0]}?" if similar else "if it is your own, give its directory with --config-dir"
        raise UserError(f"there is no {group} called {name}; {advice}")


def resolve_defaults(config_path: str, overrides: Sequence[str] = ()) -> DefaultsList:
    """Return Hydra's defaults list for `config_path`, such as `model/kdgea`, under the group `overrides`."""
    repository = _get_repository(_get_catalog_version())
    parsed_overrides = OverridesParser.create().parse_overrides(list(overrides)) if overrides else []
    try:
        return create_defaults_list(
            repository, config_path, parsed_overrides, prepend_hydra=config_path == "config", skip_missing=True
        )
    except (HydraException, YAMLError, ValueError) as error:
        raise UserError(f"cannot load {' '.join([config_path, *overrides])}: {format_error(error)[:300]}") from error


def read_config_file(config_path: str) -> dict[str, Any]:
    """Return the keys in the file at `config_path`, such as `task/rating`, without its defaults list."""
    result: Any = _get_repository(_get_catalog_version()).load_config(config_path)
    content: Any = OmegaConf.to_container(result.config)
    return content


def merge_configs(base: dict[str, Any], update: dict[str, Any]) -> dict[str, Any]:
    """Return `base` with the keys of `update`, merging nested mappings as Hydra does."""
    merged = dict(base)
    for key, value in update.items():
        is_nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge_configs(merged[key], value) if is_nested else value
    return merged


@cache
def _load_option(group: str, name: str, version: CatalogVersion) -> dict[str, Any]:
    """Compute the result of `load_option`. `version` only keys the cache."""
    if group == "experiment":  # its defaults list overrides the primary config's, so it cannot be resolved alone
        return read_config_file(f"{group}/{name}")
    defaults = resolve_defaults(f"{group}/{name}")
    option: dict[str, Any] = {}
    for default in defaults.defaults:
        if default.package == group:
            option = merge_configs(option, read_config_file(str(default.config_path)))
        elif default.package == "":
            option = merge_configs(option, read_config_file(str(default.config_path)).get(group, {}))
    return option | {"usual": dict(defaults.overrides.known_choices)}


def _get_catalog_version() -> CatalogVersion:
    """Return a cache key that changes when a user's config directory or one of its option files does."""
    directories = tuple(get_config_directories())
    groups = [path.name for path in Path(str(files("authorlab.configs"))).iterdir() if path.is_dir()]
    option_files = [
        file for directory in directories for group in groups for file in (directory / group).rglob("*.yaml")
    ]
    return directories, tuple((file, file.stat().st_mtime_ns) for file in option_files)


@cache
def _get_repository(version: CatalogVersion) -> CachingConfigRepository:
    search_path = create_config_search_path("pkg://authorlab.configs")
    for directory in version[0]:
        search_path.append("user", f"file://{directory}")
    return CachingConfigRepository(ConfigRepository(search_path))
