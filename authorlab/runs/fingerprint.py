"""Identify a job by its parameters, its data, the other files that it names, and its code."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from authorlab.utils.files import hash_json, hash_path

IMPORT_PATTERN = re.compile(
    rb"""^[ \t]*(?:lazy )?(?:from +(\w+)|import +([\w., ]+))|(?:import_module|__import__)\(\s*['"](\w+)""", re.MULTILINE
)
LIBRARY_DIRECTORY_NAMES = {"site-packages", "dist-packages"}
RESULT_GROUPS = ("encoder", "model", "task", "callbacks")


@dataclass(frozen=True)
class _ModuleSource:
    """A source file's checksum and top-level imports, as of the import that created `spec`."""

    spec: Any
    checksum: str
    imports: set[str]


_source_cache: dict[Path, _ModuleSource] = {}


def compute_fingerprint(config: dict[str, Any], data_checksum: str, evaluates: bool) -> str:
    """Hash everything that determines a job's results, including whether it `evaluates` or only fits."""
    trainer = {key: value for key, value in config["trainer"].items() if key != "checkpoint_seconds"}
    groups = {group: config[group] for group in RESULT_GROUPS}
    return hash_json([_replace_with_checksums(groups), config["seed"], trainer, data_checksum, evaluates])


def compute_code_version(config: dict[str, Any]) -> str:
    """Hash a job's code, parameters and named files, but not its seed or fold. Replicates of a run share it."""
    groups = {group: config[group] for group in RESULT_GROUPS}
    groups["task"] = groups["task"] | {"fold": None}
    return hash_json(_replace_with_checksums(groups))


def _replace_with_checksums(config: dict[str, Any]) -> Any:
    """Replace each `_target_` and each existing path in `config` with a checksum of its content."""
    find_source_files = cache(_find_source_files)  # for this call only, since files can be added between jobs
    hash_code = cache(partial(_hash_code, find_source_files=find_source_files))

    def replace_value(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: replace_value(item, name) for name, item in value.items() if name not in ("about", "space")}
        if key == "_target_":
            return [value, hash_code(value.partition(".")[0])]
        if key.endswith(("path", "model")) and isinstance(value, str) and value and Path(value).expanduser().exists():
            return hash_path(Path(value).expanduser())
        return value

    return replace_value(config, "")


def _hash_code(package: str, find_source_files: Callable[[str, bool], dict[str, Path]]) -> str:
    """Hash a top-level package or module, and everything that it imports apart from installed libraries."""
    checksums = []
    visited = {package}
    pending = [package]
    while pending:
        name = pending.pop()
        for module_name, file in find_source_files(name, name == package).items():
            source = _read_source(module_name, file)
            checksums.append(source.checksum)
            pending += source.imports - visited
            visited |= source.imports
    return hash_json(sorted(checksums))


def _find_source_files(name: str, include_libraries: bool) -> dict[str, Path]:
    """Return the source files of the top-level package or module `name`, by module name."""
    if name in sys.stdlib_module_names or name == "__main__" or not (spec := find_spec(name)):
        return {}
    files = {}
    for location in map(Path, spec.submodule_search_locations or filter(None, [spec.origin])):
        if not include_libraries and LIBRARY_DIRECTORY_NAMES.intersection(location.parts):
            continue
        for file in [location] if location.is_file() else location.rglob("*.py"):
            parts = (*file.parts[len(location.parts) - 1 : -1], file.stem)
            files[".".join(parts).removesuffix(".__init__")] = file
    return files


def _read_source(module_name: str, file: Path) -> _ModuleSource:
    """Return the checksum and imports of `file`.

    They are cached while `module_name` stays imported, since later edits of the file do not change the running code.
    """
    spec = getattr(sys.modules.get(module_name), "__spec__", None)
    if spec is None or file not in _source_cache or _source_cache[file].spec is not spec:
        statements = [b"".join(groups).decode() for groups in IMPORT_PATTERN.findall(file.read_bytes())]
        names = {re.split(r"[. ]", name.strip())[0] for statement in statements for name in statement.split(",")}
        _source_cache[file] = _ModuleSource(spec, hash_path(file), set(filter(str.isidentifier, names)))
    return _source_cache[file]
