"""Flatten the nested objects and lists of JSON and Parquet tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from authorlab.datasets.preprocessing.aliases import ALIASES, CONTENT_ROLES
from authorlab.datasets.preprocessing.columns import ColumnMapping, as_list, infer_roles
from authorlab.io.cells import SEQUENCE_TYPES
from authorlab.io.headers import normalize_header
from authorlab.utils.errors import UserError

type FieldPath = tuple[Any, ...]  # a column name, followed by the keys of nested objects

SAMPLE_ROW_COUNT = 200  # rows that are searched for nested fields
MAX_DEPTH = 8
NESTED_ROLES = ("author", "text", "time", "item", "rating", "vector", "id")  # roles that a nested field can fill
FULL_TEXT_PATHS = [("extended_tweet", "full_text"), ("note_tweet", "text")]  # only long tweets have these


def flatten_nested(frame: pd.DataFrame, columns: ColumnMapping) -> pd.DataFrame:
    """Return a table with a row per nested record, and a column per nested field that has a role.

    Args:
        frame: The raw table. One without nested cells is returned unchanged.
        columns: The user's column for each role, which may be a dotted path such as `meta.date`.
    """
    if not frame.columns.is_unique or not (frame.dtypes == "object").any():
        return frame
    for _ in range(MAX_DEPTH):
        examples = dict(_iter_field_examples(frame))
        flat = _add_nested_columns(frame, examples, columns)
        roles = infer_roles(flat.columns, columns)
        text_examples = [value for path, value in examples.items() if normalize_header(path[-1]) == roles.get("text")]
        has_text_lists = roles.get("text") == "texts" or any(_is_list_of(value, dict) for value in text_examples)
        has_content = bool(CONTENT_ROLES & roles.keys()) and not has_text_lists
        if has_content and "author" in roles:
            return flat
        list_path = _find_record_list(examples, columns, require_author=has_content)
        if list_path is None:
            return flat
        frame = _explode_records(flat, _get_field(frame, list_path), roles)
    return frame


def _iter_field_examples(frame: pd.DataFrame) -> Iterator[tuple[FieldPath, Any]]:
    """Yield the path and value of each container and nested field in a sample of rows."""

    def walk(path: FieldPath, value: Any) -> Iterator[tuple[FieldPath, Any]]:
        if isinstance(value, dict) or (isinstance(value, SEQUENCE_TYPES) and len(value)) or len(path) > 1:
            yield path, value
        if isinstance(value, dict) and len(path) < MAX_DEPTH:
            for key, child in value.items():
                yield from walk((*path, key), child)

    for name in frame.columns[frame.dtypes == "object"]:
        filled = frame[name].dropna()
        for cell in filled.iloc[:: max(1, len(filled) // SAMPLE_ROW_COUNT)]:
            yield from walk((name,), cell)


def _is_list_of(value: Any, entry_type: type) -> bool:
    return isinstance(value, SEQUENCE_TYPES) and len(value) > 0 and isinstance(value[0], entry_type)


def _get_field(frame: pd.DataFrame, path: FieldPath) -> pd.Series:
    """Return the value at `path` in each row, or None where it is absent."""
    cells = frame[path[0]].tolist()
    for key in path[1:]:
        cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
    return pd.Series(cells, frame.index, object)


def _format_path(path: FieldPath) -> str:
    return ".".join(map(str, path))


def _add_nested_columns(frame: pd.DataFrame, examples: dict[FieldPath, Any], columns: ColumnMapping) -> pd.DataFrame:
    """Add the nested fields that the user specifies, and the shallowest one for each role that no column has."""
    specified_names = {normalize_header(name) for names in columns.values() for name in as_list(names)}
    nested_paths = sorted((path for path in examples if len(path) > 1), key=len)
    new_columns = {
        _format_path(path): path
        for path in nested_paths
        if normalize_header(_format_path(path)) in specified_names or path in FULL_TEXT_PATHS
    }
    # A column of objects is not a text, even if it is called `review` or `content`.
    wrappers = {path[0] for path in nested_paths if normalize_header(path[0]) in ALIASES["text"]}
    flat = frame.drop(columns=list(wrappers))
    roles = infer_roles([*flat.columns, *new_columns], columns)
    for role in NESTED_ROLES:
        # Any object can have an id, so a nested one is the row's only if the content is nested too.
        if role in roles or columns.get(role) is not None or (role == "id" and CONTENT_ROLES & roles.keys()):
            continue
        if path := _find_shallowest_field(role, examples):
            new_columns[_get_field_name(path)] = path
            if role == "text":  # it can span sibling fields, such as Reddit's title and selftext
                new_columns = _find_sibling_texts(path, examples) | new_columns
    return flat.assign(**{name: _get_field(frame, path) for name, path in new_columns.items()})


def _find_shallowest_field(role: str, examples: dict[FieldPath, Any]) -> FieldPath | None:
    """Return the shallowest nested field with an alias of `role`. Fields of an author object describe the author."""
    aliases = ALIASES[role]
    candidates = [
        path
        for path, value in examples.items()
        if len(path) > 1
        and _get_field_name(path) in aliases
        and not any(normalize_header(key) in ALIASES["author"] for key in path[:-1])
        and (role == "author" or not isinstance(value, dict))
    ]
    return min(candidates, key=lambda path: (len(path), aliases.index(_get_field_name(path))), default=None)


def _find_sibling_texts(path: FieldPath, examples: dict[FieldPath, Any]) -> dict[str, FieldPath]:
    """Return the other fields of the object that contains `path` which have a text alias, by name."""
    return {
        _get_field_name(other): other
        for other, value in examples.items()
        if other[:-1] == path[:-1] and _get_field_name(other) in ALIASES["text"] and not isinstance(value, dict)
    }


def _get_field_name(path: FieldPath) -> str:
    """Return the normalized last key, or its parent for wrappers such as WordPress's `content.rendered`."""
    return normalize_header(path[-2] if path[-1] in ("rendered", "value") else path[-1])


def _find_record_list(examples: dict[FieldPath, Any], columns: ColumnMapping, require_author: bool) -> FieldPath | None:
    """Return the path of the list whose entries are the data rows, preferring entries that name their author."""
    with_author: list[FieldPath] = []
    without_author: list[FieldPath] = []
    for path, value in examples.items():
        if _is_list_of(value, dict):
            sample = flatten_nested(pd.DataFrame(list(value[:SAMPLE_ROW_COUNT]), dtype=object), columns)
            roles = infer_roles(sample.columns, columns)
            if CONTENT_ROLES & roles.keys():
                (with_author if "author" in roles else without_author).append(path)
        elif _is_list_of(value, str) and normalize_header(path[-1]).removesuffix("s") in ALIASES["text"]:
            without_author.append(path)
    if len(with_author) > 1:
        first, second = map(_format_path, with_author[:2])
        raise UserError(f"the lists {first!r} and {second!r} both look like the data; keep one")
    return next(iter(with_author if require_author else with_author + without_author), None)


def _explode_records(parents: pd.DataFrame, lists: pd.Series, parent_roles: dict[str, str]) -> pd.DataFrame:
    """Return a row per list entry, with the parent's columns that the entry lacks.

    A single parent is a wrapper around the whole table, so of its roles only the author and the item are inherited.
    """
    entries = lists.explode().dropna()
    children = pd.DataFrame([entry if isinstance(entry, dict) else {"text": entry} for entry in entries], dtype=object)
    child_roles = infer_roles(children.columns, {})
    role_by_name = {name: role for role, name in parent_roles.items()}

    def is_inherited(name: Any) -> bool:
        role = role_by_name.get(normalize_header(name))
        if name in children or role in child_roles or role in ("text", "id"):
            return False
        if role is None:
            return not isinstance(parents[name].iloc[0], (dict, *SEQUENCE_TYPES))
        return role in ("author", "item") or len(parents) > 1

    inherited = parents.loc[entries.index, list(filter(is_inherited, parents.columns))]
    return pd.concat([inherited.reset_index(drop=True), children], axis=1)
