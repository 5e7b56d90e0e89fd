"""The cache directory, atomic writes, and checksums."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pooch


def get_cache_directory(name: str) -> Path:
    """Return the subdirectory `name` of `AUTHORLAB_CACHE`, or else of the user's cache, creating it if needed."""
    directory = Path(os.environ.get("AUTHORLAB_CACHE") or pooch.os_cache("authorlab")) / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a new directory, and rename it to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield temporary_path
        temporary_path.replace(target)
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` as UTF-8, atomically and with its line endings unchanged."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write `value` to `path` as JSON, atomically."""
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """Return the value in the JSON file at `path`."""
    return json.loads(path.read_bytes())


def hash_path(path: Path) -> str:
    """Return the SHA-256 of a file, or of the relative names and contents of a directory's files."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return hash_json([(file.relative_to(path).as_posix(), hash_path(file)) for file in files])
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_json(value: Any) -> str:
    """Return the SHA-256 of a JSON-serializable `value`, independent of its key order."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
