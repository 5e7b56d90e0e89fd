"""Use a DataFrame as a job's data. It is saved once, so that workers, a resumed job and `export` can read it."""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from authorlab.config.overrides import as_override, get_key, get_value
from authorlab.io.cells import format_cell
from authorlab.io.headers import with_index_as_columns
from authorlab.runs.run_directory import DEFAULT_RUNS_DIRECTORY
from authorlab.utils.errors import UserError
from authorlab.utils.files import write_atomically


def as_overrides(arguments: Sequence[str | pd.DataFrame], keywords: dict[str, Any]) -> list[str]:
    """Convert the `arguments` and `keywords` of `authorlab.run` to overrides, saving each DataFrame as a file."""
    overrides = [argument for argument in arguments if isinstance(argument, str)]
    assignments = [("dataset.path", argument) for argument in arguments if isinstance(argument, pd.DataFrame)]
    has_other_types = len(overrides) + len(assignments) < len(arguments)
    for keyword, value in keywords.items():
        is_data = keyword in ("data", "dataset") and isinstance(value, pd.DataFrame)
        assignments.append(("dataset.path" if is_data else keyword.replace("__", "."), value))
    keys = [*map(get_key, overrides), *(key for key, _ in assignments)]
    if has_other_types or keys.count("dataset.path") > 1:
        raise UserError("give one DataFrame or dataset.path, and overrides as strings such as 'model=kdgea'")
    directory = Path(keywords.get("output_dir") or _find_output_directory(overrides)).expanduser()
    for key, value in assignments:
        overrides.append(as_override(key, _save_frame(value, directory) if isinstance(value, pd.DataFrame) else value))
    return overrides


def _find_output_directory(overrides: list[str]) -> str | Path:
    for override in overrides:
        if get_key(override) == "output_dir" and "${" not in override:
            return get_value(override).strip("'\"")
    return DEFAULT_RUNS_DIRECTORY


def _save_frame(frame: pd.DataFrame, directory: Path) -> Path:
    """Write `frame` to a Parquet file in `directory` that is named by its checksum, and return the path."""
    frame = with_index_as_columns(frame).rename(columns=str)
    if frame.columns.has_duplicates:
        raise UserError(f"several columns are called {frame.columns[frame.columns.duplicated()][0]!r}; rename them")
    object_columns = frame.columns[frame.dtypes == "object"]
    buffer = io.BytesIO()
    frame.assign(**{name: _to_single_type(frame[name]) for name in object_columns}).to_parquet(buffer, index=False)
    file = directory / f"data-{hashlib.sha256(buffer.getbuffer()).hexdigest()[:12]}.parquet"
    if not file.exists():
        with write_atomically(file) as temporary_path:
            temporary_path.write_bytes(buffer.getbuffer())
    return file


def _to_single_type(column: pd.Series) -> pd.Series:
    """Convert `column` to strings if it mixes numbers, strings and lists, which Parquet cannot store."""
    try:
        pa.array(column, from_pandas=True)
    except pa.ArrowException:
        return column.map(lambda cell: repr(cell) if isinstance(cell, dict | list) else format_cell(cell))
    return column
