"""Choose and lock a job's run directory. A job finds its directory again by its fingerprint, and takes no other's."""

import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from itertools import chain, count
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
lazy from pyarrow.parquet import read_schema

from authorlab.utils.errors import UserError
from authorlab.utils.files import hash_json, read_json, write_json, write_text
lazy from authorlab.core.persistence import find_config_paths

RUN_FORMAT_VERSION = 1
DEFAULT_RUNS_DIRECTORY = Path("runs")
PARTIAL_DIRECTORY = "partial"
FAILURE_MARKER = "FAILED"
RUN_FILES = ("provenance.json", "config.yaml", "results.json", "metrics.csv", "model", PARTIAL_DIRECTORY, "pictures")
RECORDED_LIBRARIES = ("authorlab", "torch", "pytorch-lightning", "numpy", "numba", "sentence-transformers")
MAX_NAME_LENGTH = 100


@contextmanager
def lock_run_directory(
    candidates: Iterable[Path], config: dict[str, Any], provenance: dict[str, Any]
) -> Iterator[Path]:
    """Lock the first of `candidates` that is unused or has this job's fingerprint, and write its config there.

    Args:
        candidates: Directories in order of preference. They need not exist.
        config: The job's resolved config.
        provenance: The contents of `provenance.json`, with the job's `fingerprint`.

    Yields:
        The run directory.
    """
    fingerprint = provenance["fingerprint"]
    for directory in candidates:
        check_outside_inputs(directory, find_config_paths(config), "output_dir")
        directory.mkdir(parents=True, exist_ok=True)
        if not _is_available(directory, fingerprint):
            continue
        lock = FileLock(directory / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            if not _is_available(directory, fingerprint):  # another job took it before the lock was acquired
                continue
            if (directory / FAILURE_MARKER).exists():
                _move_failed_run(directory)
            if not (directory / "results.json").exists():
                record = {"format": RUN_FORMAT_VERSION, **provenance, "versions": _get_library_versions()}
                write_json(directory / "provenance.json", record)
                write_text(directory / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
            yield directory
            return
        finally:
            lock.release()
    raise UserError(
        f"{directory} already holds another run, or files that a run would replace; choose another output_dir"
    )


def list_candidate_directories(
    output_dir: str | None, sweep_directory: Path | None, label: str, fingerprint: str
) -> Iterable[Path]:
    """List the directories that a job may use, those of its earlier attempts first.

    Args:
        output_dir: The job's `output_dir`, if any.
        sweep_directory: The parent directory, if the job is part of a sweep.
        label: The job's label, which names its directory in a sweep.
        fingerprint: The job's fingerprint.

    Returns:
        An iterable that may be infinite.
    """
    if sweep_directory:
        name = re.sub(r"[^\w=.,+-]+", "_", label.replace("'", "").replace(" ", ","))[-MAX_NAME_LENGTH:].lstrip(".")
        return chain(_find_by_fingerprint(sweep_directory, fingerprint), _iter_numbered(sweep_directory, name))
    if output_dir is not None:
        return [Path(str(output_dir)).expanduser()]
    attempts = _find_by_fingerprint(DEFAULT_RUNS_DIRECTORY, fingerprint)
    unfinished = [directory for directory in attempts if not (directory / "results.json").exists()]
    timestamped = _iter_numbered(DEFAULT_RUNS_DIRECTORY, f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
    return chain(unfinished, (directory for directory in timestamped if not directory.exists()))


def get_sweep_directory(config: dict[str, Any], overrides: list[str]) -> Path:
    """Return the `output_dir` of `config`, or else a directory named by `overrides`, so that a rerun resumes."""
    if config["output_dir"] is not None:
        directory = Path(str(config["output_dir"])).expanduser()
    else:
        identifying = sorted(override for override in overrides if not override.startswith(("hydra", "search.trials")))
        directory = DEFAULT_RUNS_DIRECTORY / f"sweep-{hash_json(identifying)[:8]}"
    check_outside_inputs(directory, find_config_paths(config), "output_dir")
    return directory


def check_outside_inputs(output_path: Path, input_paths: Iterable[Path], parameter: str) -> None:
    """Raise `UserError`, naming `parameter`, if `output_path` is one of `input_paths` or lies inside one."""
    for input_path in filter(Path.exists, input_paths):
        is_same_file = output_path.exists() and output_path.samefile(input_path)
        if is_same_file or output_path.resolve().is_relative_to(input_path.resolve()):
            raise UserError(
                f"{output_path} is also an input, or inside the input directory {input_path}; "
                f"choose another {parameter}"
            )


def check_output_path(output_path: Path | None, input_paths: Iterable[Path]) -> None:
    """Raise `UserError` if writing `output_path` would alter one of `input_paths`, or replace a file of a run."""
    if output_path is None:
        return
    check_outside_inputs(output_path, input_paths, "--out")
    resolved = output_path.resolve()
    is_in_run = any((resolved.parent / name).exists() for name in ("provenance.json", "model.json"))
    if not is_in_run or not resolved.exists():
        return
    is_result_table = resolved.suffix == ".parquet" and {"fold", "method"} <= set(read_schema(resolved).names)
    if is_result_table or resolved.name in (*RUN_FILES, "model.json", "arrays.safetensors"):
        raise UserError(f"{output_path} belongs to a run; choose another --out")


def mark_failed(directory: Path) -> None:
    """Mark a run directory as reusable by a corrected job, if its job ended with no model and nothing to resume."""
    if not (directory / "model").exists() and not any((directory / PARTIAL_DIRECTORY).glob("*/*")):
        with suppress(OSError):  # the job's own error is more informative
            (directory / FAILURE_MARKER).touch()


def _move_failed_run(directory: Path) -> None:
    """Move the files of a failed job into a new `.failed` subdirectory."""
    destination = next(path for path in _iter_numbered(directory, ".failed") if not path.exists())
    destination.mkdir()
    for name in (*RUN_FILES, "tensorboard", "wandb", "checkpoints", FAILURE_MARKER):
        if (directory / name).exists():
            (directory / name).rename(destination / name)


def _read_fingerprint(directory: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return read_json(directory / "provenance.json")["fingerprint"]
    return None


def _is_available(directory: Path, fingerprint: str) -> bool:
    is_used = any((directory / name).exists() for name in RUN_FILES) or any(directory.glob("predictions.*"))
    return not is_used or _read_fingerprint(directory) == fingerprint or (directory / FAILURE_MARKER).exists()


def _find_by_fingerprint(parent: Path, fingerprint: str) -> list[Path]:
    return [directory for directory in sorted(parent.glob("*")) if _read_fingerprint(directory) == fingerprint]


def _iter_numbered(parent: Path, name: str) -> Iterator[Path]:
    """Yield `parent/name`, `parent/name-2`, and so on."""
    yield parent / name
    for suffix in count(2):
        yield parent / f"{name}-{suffix}"


def _get_library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in RECORDED_LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
