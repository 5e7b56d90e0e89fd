"""Read JSON Lines, and the layouts in which tables are saved as one JSON document."""

import ast
import json
from collections.abc import Set
from typing import Any

import pandas as pd

from authorlab.io.headers import score_header
from authorlab.utils.errors import UserError

KEY_COLUMN = "JSON key"  # holds the object key under which each row was stored


def read_json_tables(text: str, known_names: Set[str]) -> dict[str, pd.DataFrame]:
    """Return the tables in a JSON text, with object dtype.

    Args:
        text: One JSON document, or one object per line.
        known_names: Normalized column names, which distinguish keys that are columns from keys that are data.

    Returns:
        One table under the name "", or one per key if the document has several lists of different records.
    """
    try:
        return _split_document(json.loads(text), known_names)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and not text.startswith("{'"):
            raise UserError(f"line {error.lineno} is not JSON ({error.msg})") from error
    # Amazon's 2014 metadata files have one Python literal per line.
    parse_line = ast.literal_eval if text.startswith("{'") else json.loads
    records = []
    for line_number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        if not line.strip():
            continue
        try:
            records.append({**parse_line(line)})
        except (ValueError, TypeError, SyntaxError) as error:
            raise UserError(f"line {line_number} is not a JSON object; write one object per line") from error
    return {"": pd.DataFrame(records, dtype=object)}


def _split_document(document: Any, known_names: Set[str]) -> dict[str, pd.DataFrame]:
    """Return the tables of a parsed JSON document by name. A single table has the empty name."""
    if not isinstance(document, dict):
        return {"": pd.DataFrame(document, dtype=object)}
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    record_lists = {key: value for key, value in lists.items() if isinstance(value[0], dict)}

    # Keys that are data, such as author names, each map to a list of texts or of records of one kind.
    has_only_lists = len(lists) > 1 and all(isinstance(value, list) for value in document.values())
    if has_only_lists and not score_header(document, known_names):
        if all(isinstance(value[0], str) for value in lists.values()):
            rows = [(key, text) for key, texts in lists.items() for text in texts]
            return {"": pd.DataFrame(rows, columns=[KEY_COLUMN, "text"])}
        schema_count = len({frozenset(records[0]) for records in record_lists.values()})
        if len(record_lists) == len(lists) and (len(lists) > 5 or schema_count == 1):
            records = [{KEY_COLUMN: key, **record} for key in lists for record in lists[key]]
            return {"": pd.DataFrame(records, dtype=object)}

    tables = {key: records for key, records in record_lists.items() if score_header(records[0], known_names) > 1}
    is_single_record = score_header(document.keys() - lists.keys(), known_names) > 1
    if len(tables) > 1 and not is_single_record:
        return {key: pd.DataFrame(records, dtype=object) for key, records in tables.items()}
    return {"": _convert_object(document, known_names)}


def _convert_object(document: dict[str, Any], known_names: Set[str]) -> pd.DataFrame:
    """Convert pandas' `split`, `columns` and `index` orientations. Any other object is a single row."""
    if {"columns", "data"} <= document.keys():
        return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
    values = list(document.values())
    are_objects = all(isinstance(value, dict) for value in values)
    are_equal_lists = all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1
    wraps_records = are_equal_lists and len(values) == 1 and all(isinstance(cell, dict) for cell in values[0])
    if (are_objects or are_equal_lists) and score_header(document, known_names) and not wraps_records:
        # The DataFrame constructor would convert integers beside a null in nested objects to floats.
        return pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in document.items()})
    if are_objects:
        return pd.DataFrame([{KEY_COLUMN: key, **record} for key, record in document.items()], dtype=object)
    return pd.DataFrame([document], dtype=object)
