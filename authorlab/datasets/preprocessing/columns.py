"""Assign roles, such as `author` and `text`, to the columns of the user's table."""

import logging
import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import pandas as pd

from authorlab.datasets.preprocessing.aliases import (
    ALIASES,
    REDDIT_TEXT_COLUMNS,
    RESEARCHER_ID_COLUMNS,
    TEXT_FALLBACKS,
    get_aliases,
)
from authorlab.datasets.preprocessing.author_ids import match_researcher_ids
from authorlab.io.cells import as_strings
from authorlab.io.headers import normalize_header
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

# Roles that are inferred, and cannot be set in `dataset.columns`.
AUTHOR_ID = "author_id"  # distinguishes authors with the same name
TEXT_FALLBACK = "text_fallback"  # replaces blank texts

PLACEHOLDER_TEXTS = ["[No abstract available]", "[deleted]", "[removed]"]
FULL_NAME_COLUMNS = {names[0] for names in RESEARCHER_ID_COLUMNS.values()}
SAMPLE_ROW_COUNT = 100

# Maps a role to the user's column. None selects by alias, and False disables the role.
ColumnMapping = Mapping[str, str | int | bool | list[str] | None]


def get_header_names(columns: ColumnMapping) -> set[str]:
    """Return the normalized aliases and user-specified names by which a header is recognized."""
    specified_names = (normalize_header(name) for names in columns.values() for name in as_list(names))
    return {*chain(*ALIASES.values()), *specified_names}


def as_list(value: Any) -> list[Any]:
    """Convert a parameter that is None, False, one value or a sequence to a list."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value in (None, False) else [value]


def as_texts(cells: pd.Series) -> pd.Series:
    """Convert cells as `as_strings` does, and blank the placeholders that exports write for a missing text."""
    texts = as_strings(cells)
    is_bracketed = texts.str.startswith("[")
    if is_bracketed.any():
        return texts.mask(texts.where(is_bracketed, "").isin(PLACEHOLDER_TEXTS), "")
    return texts


def infer_roles(column_names: Iterable[object], columns: ColumnMapping) -> dict[str, str]:
    """Return the normalized column name that each role would take. Unlike `choose_columns`, this never raises."""
    present_names = set(map(normalize_header, column_names))
    aliases = get_aliases(present_names)
    roles: dict[str, str] = {}
    for role in sorted(aliases, key=lambda role: not columns.get(role)):  # user-specified roles first
        candidates = aliases[role] if columns.get(role) is None else map(normalize_header, as_list(columns[role]))
        available = [name for name in candidates if name in present_names and name not in roles.values()]
        if available:
            roles[role] = available[0]
    return roles


def choose_columns(
    frame: pd.DataFrame, columns: ColumnMapping, option_prefix: str = "dataset.columns."
) -> dict[str, list[int]]:
    """Assign roles to the columns of `frame`: first those that `columns` specifies, then the others by alias.

    Args:
        frame: The user's table.
        columns: The user's column for each role.
        option_prefix: The prefix that, followed by a role, names the parameter in error messages.

    Returns:
        The column positions of each role that the table has.
    """
    positions = _find_specified_columns(frame, columns, option_prefix)
    for role, aliases in get_aliases(set(map(normalize_header, frame.columns))).items():
        if role in positions or columns.get(role) is False:
            continue
        candidates = _find_unassigned_columns(frame, aliases, positions)
        if role == "time" and len(candidates) > 1 and _is_time_of_day(frame.iloc[:SAMPLE_ROW_COUNT, candidates[0]]):
            del candidates[0]
        if candidates and role == "text":
            positions |= _complete_text_columns(frame, candidates[0], positions)
        elif candidates:
            positions[role] = candidates[:1]
    if "author" in positions and (id_positions := _find_author_id_columns(frame, positions)):
        positions[AUTHOR_ID] = id_positions
    return positions


def to_canonical_columns(frame: pd.DataFrame, positions: dict[str, list[int]]) -> pd.DataFrame:
    """Return one column per role in `positions`, the result of `choose_columns`.

    Several text columns become paragraphs of one text, and a blank text is taken from the fallback columns.
    """

    def get_columns(role: str) -> list[pd.Series]:
        return [frame.iloc[:, position] for position in positions.get(role, [])]

    roles = [role for role in positions if role != TEXT_FALLBACK]
    table = frame.iloc[:, [positions[role][0] for role in roles]].set_axis(roles, axis=1)
    if len(get_columns("text")) > 1:
        first, *others = map(as_texts, get_columns("text"))
        table["text"] = first.str.cat(others, sep="\n\n").str.replace(r"\n{3,}", "\n\n", regex=True)
    for fallback in get_columns(TEXT_FALLBACK):
        texts = as_texts(table["text"])
        table["text"] = texts.mask(texts == "", as_texts(fallback))
    if AUTHOR_ID in positions and normalize_header(frame.columns[positions[AUTHOR_ID][0]]) in FULL_NAME_COLUMNS:
        table[AUTHOR_ID] = match_researcher_ids(*get_columns(AUTHOR_ID))
    return table


def build_missing_column_error(frame: pd.DataFrame, role: str) -> UserError:
    """Return the error for a required role that no column has, suggesting the parameter that would supply it."""
    names = [str(name) for name in frame.columns]
    has_roles = bool(infer_roles(names, {}))
    looks_like_data = any(re.fullmatch(r"[\d.,:/ -]+", name) or len(name.split()) > 4 for name in names)
    if looks_like_data and not has_roles and not isinstance(frame.columns, pd.RangeIndex):
        example = "user,item,rating" if all(len(name.split()) < 3 for name in names) else "author,text"
        return UserError(f"the data has no header; name all its columns in order, as in dataset.header=[{example}]")
    hint = "" if has_roles else ", or if it has no header, name its columns with dataset.header"
    return UserError(f"the data has no {role} column; set dataset.columns.{role} to one of {_list_names(frame)}{hint}")


def warn_of_longer_text(frame: pd.DataFrame, positions: dict[str, list[int]]) -> None:
    """Warn if the texts were taken by alias from a title or a short column while an unused one has much more text."""
    sample = frame.iloc[:: max(1, len(frame) // SAMPLE_ROW_COUNT)]
    if "text" not in positions or "item" in positions or sample.empty:
        return

    def count_spaces(position: int) -> int:
        return sum(cell.count(" ") for cell in sample.iloc[:, position] if isinstance(cell, str))

    names = list(map(normalize_header, frame.columns))
    is_title = names[positions["text"][0]] in ("title", "headline")
    unused = set(range(len(names))) - set(chain(*positions.values()))
    candidates = [position for position in sorted(unused) if is_title or names[position] in ALIASES["text"]]
    longest = max(candidates, key=count_spaces, default=None)
    if longest is not None and count_spaces(longest) > 3 * (sum(map(count_spaces, positions["text"])) + len(sample)):
        logger.warning(
            "The unused column %r has longer texts; dataset.columns.text selects it.", frame.columns[longest]
        )


def _find_specified_columns(frame: pd.DataFrame, columns: ColumnMapping, option_prefix: str) -> dict[str, list[int]]:
    """Return, by role, the positions in `frame` of the columns that the user named in `columns`."""
    if unknown := set(columns) - set(ALIASES):
        raise UserError(f"there is no {option_prefix}{min(unknown)}; choose from {', '.join(ALIASES)}")
    positions: dict[str, list[int]] = {}
    for role, names in columns.items():
        if len(as_list(names)) > 1 and role != "text":
            raise UserError(f"{option_prefix}{role} takes one column; only text columns can be joined")
        for name in as_list(names):
            position = _find_column(frame, name)
            if position is None:
                raise UserError(
                    f"there is no column {name!r}; set {option_prefix}{role} to one of {_list_names(frame)}"
                )
            positions.setdefault(role, []).append(position)
    return positions


def _find_unassigned_columns(frame: pd.DataFrame, names: list[str], positions: dict[str, list[int]]) -> list[int]:
    present_names = set(map(normalize_header, frame.columns))
    matches = (_find_column(frame, name) for name in names if name in present_names)
    return [position for position in matches if position is not None and position not in chain(*positions.values())]


def _complete_text_columns(frame: pd.DataFrame, position: int, positions: dict[str, list[int]]) -> dict[str, list[int]]:
    """Return the text roles, given the position of the column with the preferred alias."""
    name = normalize_header(frame.columns[position])
    if name in REDDIT_TEXT_COLUMNS and _find_unassigned_columns(frame, ["selftext"], positions):
        return {"text": _find_unassigned_columns(frame, REDDIT_TEXT_COLUMNS, positions)}
    fallbacks = _find_unassigned_columns(frame, TEXT_FALLBACKS.get(name, []), positions)
    if fallbacks and (as_texts(frame.iloc[:, position]) == "").any():
        return {"text": [position], TEXT_FALLBACK: fallbacks}
    return {"text": [position]}


def _find_author_id_columns(frame: pd.DataFrame, positions: dict[str, list[int]]) -> list[int]:
    """Return the position of one id column, or those of the columns that `match_researcher_ids` takes."""
    author_name = normalize_header(frame.columns[positions["author"][0]])
    stem = re.sub(r"(name)?s?$", "", author_name, count=1)
    id_names = [f"{stem}id", f"{stem}ids", f"{stem}sid", "orcid"]  # Scopus has `Author(s) ID`
    if id_positions := _find_unassigned_columns(frame, id_names, positions):
        return id_positions[:1]
    researcher_names = RESEARCHER_ID_COLUMNS.get(author_name, [])
    if _find_unassigned_columns(frame, researcher_names[:1], positions):
        return _find_unassigned_columns(frame, researcher_names, positions)
    return []


def _list_names(frame: pd.DataFrame) -> str:
    return ", ".join(str(name)[:40] for name in frame.columns[:20])


def _is_time_of_day(cells: pd.Series) -> bool:
    return bool(cells.astype(str).str.fullmatch(r"(?i)\s*\d{1,2}:[\d:.]+\s*([ap]m)?\s*").any())


def _find_column(frame: pd.DataFrame, name: object) -> int | None:
    """Return the position of the column with this exact name or else this normalized name, or None."""
    normalized_name = normalize_header(name)
    matches = [index for index, column in enumerate(frame.columns) if normalize_header(column) == normalized_name]
    exact_matches = [index for index in matches if str(frame.columns[index]) == str(name)]
    if len(exact_matches or matches) > 1:
        raise UserError(f"{len(matches)} columns are called {str(name)!r}; rename all but one")
    return next(iter(exact_matches or matches), None)
