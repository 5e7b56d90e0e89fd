"""Merge the sheets of a workbook, or the files of a directory or an archive, into one table."""

import logging
import re
from collections.abc import Collection
from pathlib import Path, PurePath

import pandas as pd

from authorlab.datasets.preprocessing.aliases import CONTENT_ROLES, REDDIT_TEXT_COLUMNS, SPLIT_BY_ALIAS
from authorlab.datasets.preprocessing.columns import ColumnMapping, as_list, infer_roles
from authorlab.datasets.preprocessing.nested import flatten_nested
from authorlab.io.cells import as_strings
from authorlab.io.formats.json_tables import KEY_COLUMN
from authorlab.io.headers import normalize_header, score_header
from authorlab.io.tables import FORMAT_BY_SUFFIX, ReadOptions, read_tables
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

type Tables = dict[str, pd.DataFrame]
type Roles = dict[str, str]  # the normalized column name of each role

SHEET_COLUMN = "sheet"
TITLE_NAMES = ("title", "headline")
# The extensions in a table's name, and the space before a sheet name that follows them.
EXTENSION = re.compile(
    rf"(?i)(?:{'|'.join(map(re.escape, [*FORMAT_BY_SUFFIX, '.txt', '.dat', '.data']))})(?:\.(?:gz|bz2|xz|zst))?(?: |$)"
)
MAX_ROW_OVERLAP = 0.9  # a table that shares a larger fraction of rows with the previous ones is a copy


def merge_tables(tables: Tables, columns: ColumnMapping, sheets: Collection[str] = ()) -> pd.DataFrame:
    """Concatenate the tables that contain the data, matching their columns by role or by normalized name.

    Args:
        tables: The tables by name, as `read_tables` returns them.
        columns: The user's column for each role.
        sheets: The names of the tables to concatenate. Empty selects them by their columns.

    Returns:
        The rows. If there were several tables, the column `sheet` names the source of each row, and `split` its split
        if the tables are named after splits.
    """
    if missing := set(sheets) - tables.keys():
        hint = f"set dataset.sheet to one of {', '.join(tables)}" if any(tables) else "remove dataset.sheet"
        raise UserError(f"there is no sheet {min(missing)!r} with rows; {hint}")
    tables = {name: _interpret_keys(flatten_nested(tables[name], columns), columns) for name in sheets or tables}
    uses_sheet = any(normalize_header(name) == SHEET_COLUMN for names in columns.values() for name in as_list(names))
    if len(tables) == 1 and not (uses_sheet and any(tables)):
        return tables.popitem()[1]

    roles = {name: infer_roles(table.columns, columns) for name, table in tables.items()}
    selected = list(sheets) or _select_data_tables(tables, roles)
    if skipped := tables.keys() - selected:
        logger.warning("Skipped as not data: %s. dataset.sheet selects tables.", ", ".join(sorted(skipped))[:200])
    splits = [_infer_split(name) for name in selected]
    has_split_names = all(splits) and len(set(splits)) > 1 and not any("split" in roles[name] for name in selected)

    spellings: dict[object, object] = {}
    parts = []
    for name, label, split in zip(selected, _get_sheet_labels(selected), splits):
        table = _align_column_names(tables[name], roles[name], spellings)
        if SHEET_COLUMN not in table:
            table[SHEET_COLUMN] = label
        if has_split_names:
            table["split"] = split
        parts.append(table)
    return _concatenate_exactly(parts)


def read_best_table(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Return the table at `path` with the most known names, such as the user sheet of a workbook of ratings."""
    tables = read_tables(path, options)
    scores = {name: score_header(table.columns, options.known_names) for name, table in tables.items()}
    best_names = [name for name, score in scores.items() if score == max(scores.values())]
    if len({tuple(tables[name].columns) for name in best_names}) > 1:
        raise UserError(f"{best_names[0]!r} and {best_names[1]!r} in {path} both look like the table; keep one")
    return pd.concat([tables[name] for name in best_names], ignore_index=True)


def find_key_column(frame: pd.DataFrame, preferred_name: object, aliases: list[str]) -> int | None:
    """Return the position of the column called `preferred_name`, or else of the first alias that occurs, or None."""
    names = [normalize_header(name) for name in frame.columns]
    candidates = [normalize_header(preferred_name), *aliases] if preferred_name else aliases
    return next((names.index(name) for name in candidates if name in names), None)


def _concatenate_exactly(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate rows. pandas would round the ids in a column that has integers in only some of the tables."""
    integer_columns = [set(table.select_dtypes("integer").columns) for table in tables]
    always_integer = set.intersection(*integer_columns)
    converted = [
        table.astype(dict.fromkeys(names - always_integer, object)) for table, names in zip(tables, integer_columns)
    ]
    return pd.concat(converted, ignore_index=True)


def _align_column_names(table: pd.DataFrame, roles: Roles, spellings: dict[object, object]) -> pd.DataFrame:
    """Rename each column as it was spelled in the first table that had it, recording new names in `spellings`."""
    role_by_name = {name: role for role, name in roles.items()}
    if _is_reddit_table(table):  # its text is joined from several columns later
        role_by_name.pop(roles.get("text", ""), None)
    names = []
    for name in table.columns:
        normalized_name = normalize_header(name)
        names.append(spellings.setdefault(role_by_name.get(normalized_name, normalized_name), name))
    table = table.set_axis(names, axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def _is_reddit_table(table: pd.DataFrame) -> bool:
    return "subreddit" in table and table.columns.isin(REDDIT_TEXT_COLUMNS).any()


def _get_sheet_labels(table_names: list[str]) -> list[str]:
    """Return the names without extensions and without the leading and trailing components that all share."""
    paths = [list(filter(None, EXTENSION.sub("/", name).split("/"))) or [name] for name in table_names]
    for end in (0, -1):
        while min(map(len, paths)) > 1 and len({path[end] for path in paths}) == 1:
            for path in paths:
                del path[end]
    return ["/".join(path) for path in paths]


def _infer_split(table_name: str) -> str | None:
    """Return the split in a name such as `train-00000.parquet` or RecBole's `ml-100k.test.inter`, or None."""
    file_name = PurePath(table_name).name
    stem = file_name.split(".")[-2] if file_name.endswith(".inter") else file_name.split(".")[0].split("-")[0]
    return SPLIT_BY_ALIAS.get(normalize_header(stem))


def _interpret_keys(table: pd.DataFrame, columns: ColumnMapping) -> pd.DataFrame:
    """Use the keys of a JSON document as the splits if they name splits, or else as authors if the rows have none."""
    if KEY_COLUMN not in table:
        return table
    roles = infer_roles(table.columns, columns)
    keys = table[KEY_COLUMN]
    if "split" not in roles and all(normalize_header(key) in SPLIT_BY_ALIAS for key in keys.unique()):
        return table.assign(split=keys.map(lambda key: SPLIT_BY_ALIAS[normalize_header(key)]))
    if "author" not in roles and keys.duplicated().any():
        return table.assign(author=keys)
    return table


def _select_data_tables(tables: Tables, roles: dict[str, Roles]) -> list[str]:
    """Return the names of the tables that have content and authors, or raise a UserError if the choice is ambiguous."""
    ranks = {name: (bool(CONTENT_ROLES & roles[name].keys()), "author" in roles[name]) for name in tables}
    best_rank = max(ranks.values())
    selected = [name for name in tables if ranks[name] == best_rank]
    # A short list of authors and titles, beside longer tables of texts or ratings, is a bibliography.
    title_lists = [
        name
        for name in selected
        if roles[name].get("text") in TITLE_NAMES and "item" not in roles[name] and "selftext" not in tables[name]
    ]
    if sum(len(tables[name]) for name in title_lists) * 2 < sum(len(tables[name]) for name in selected):
        selected = [name for name in selected if name not in title_lists]

    def get_core_columns(name: str) -> list[str | None]:
        core_roles = ["author"] if _is_reddit_table(tables[name]) else ["author", "rating", *sorted(CONTENT_ROLES)]
        return [roles[name].get(role) for role in core_roles]

    first = selected[0]
    if not roles[first]:
        return selected
    problems = {
        "both look like data, with different columns": [
            name for name in selected if get_core_columns(name) != get_core_columns(first)
        ],
        "look like one table, but the second has no header": [
            name for name in tables if not roles[name] and _is_continuation(tables[name], tables[first], roles[first])
        ],
        "have many of the same rows": _find_copies({name: tables[name] for name in selected}, roles[first]),
    }
    for problem, names in problems.items():
        if names:
            raise UserError(f"{first!r} and {names[0]!r} {problem}; choose with dataset.sheet, which takes a list too")
    return selected


def _is_continuation(headerless: pd.DataFrame, table: pd.DataFrame, roles: Roles) -> bool:
    """Return whether a table without known column names probably has more rows of `table`."""
    if table.shape[1] != headerless.shape[1] or table.shape[1] < 2 or "author" not in roles:
        return False
    position = find_key_column(table, roles["author"], [])
    return len(headerless) > len(table) / 4 or bool(headerless.iloc[:, position].isin(table.iloc[:, position]).any())


def _find_copies(tables: Tables, roles: Roles) -> list[str]:
    """Return the names of the tables that repeat earlier ones, as a backup or a filtered view does."""
    key_names = [roles[role] for role in ("author", "text", "item") if role in roles]
    seen_hashes: set[int] = set()
    copies = []
    for name, table in tables.items():
        positions = [find_key_column(table, key_name, []) for key_name in key_names]
        if len(positions) < 2 or None in positions:
            continue
        keys = pd.DataFrame({position: as_strings(table.iloc[:, position]) for position in positions})
        hashes = set(pd.util.hash_pandas_object(keys, index=False).tolist())
        max_shared_count = MAX_ROW_OVERLAP * min(len(hashes), len(seen_hashes))
        if max_shared_count > 2 and len(hashes & seen_hashes) > max_shared_count:
            copies.append(name)
        seen_hashes |= hashes
    return copies
