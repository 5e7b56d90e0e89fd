"""Read a table of item descriptions, such as titles and genres."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from authorlab.datasets.preprocessing.aliases import ALIASES
from authorlab.datasets.preprocessing.merging import find_key_column, read_best_table
from authorlab.io.cells import as_strings
from authorlab.io.headers import normalize_header, with_index_as_columns
from authorlab.io.tables import ReadOptions
from authorlab.utils.errors import UserError

KEY_ALIASES = [*ALIASES["item"], "id", "isbn"]
COMMON_COLUMNS = {"title", "name", "text", "abstract", "description", "genre", "genres", "tags"}  # for header detection
CODE_PATTERN = r"https?://\S+|[\w.:+-]*\d[\w.:+-]*"
MAX_CODE_FRACTION = 0.9  # a column with this fraction of numbers, ids or URLs is not a description


def read_items(
    table: pd.DataFrame | str | Path, item_column: object = None, encoding: str | None = None, require_text: bool = True
) -> pd.Series:
    """Return each item's text columns joined by newlines, indexed and sorted by item id.

    Args:
        table: A table with one or more rows per item, or its path.
        item_column: The preferred name of the column of items. The usual aliases apply too.
        encoding: The encoding of a file that is not Unicode. None detects it.
        require_text: Whether a table without a text column is an error. Otherwise its items get empty descriptions.
    """
    if isinstance(table, pd.DataFrame):
        origin = "the table of items"
        frame = with_index_as_columns(table)
    else:
        origin = str(table)
        path = Path(origin).expanduser()
        if not path.exists():
            raise UserError(f"the table of items {origin} does not exist")
        known_names = {*KEY_ALIASES, normalize_header(item_column), *COMMON_COLUMNS}
        frame = read_best_table(path, ReadOptions(known_names, encoding))
    key_position = find_key_column(frame, item_column, KEY_ALIASES)
    if key_position is None:
        raise UserError(f"{origin} has no column of items; call it `item`")

    item_ids = as_strings(frame.iloc[:, key_position])
    text_columns = _select_text_columns(frame, key_position)
    if not text_columns and require_text:
        raise UserError(f"{origin} has no column of text; add a title or a description")
    first, *others = text_columns or [item_ids.str[:0]]
    texts = first.str.cat(others, sep="\n") if others else first
    items = pd.DataFrame({"item": item_ids, "text": texts.str.strip()}).drop_duplicates()
    descriptions = items[items["item"] != ""].set_index("item")["text"]
    if descriptions.index.has_duplicates:  # as in a table with one row per tag
        return descriptions.groupby(level=0).agg("\n".join)
    return descriptions.sort_index()


def _select_text_columns(frame: pd.DataFrame, key_position: int) -> list[pd.Series]:
    """Return the named columns that contain words, as strings."""
    columns = []
    for position, name in enumerate(frame.columns):
        if normalize_header(name) and position != key_position:
            with suppress(UserError):  # a column of nameless objects, such as Amazon's `salesRank`
                columns.append(as_strings(frame.iloc[:, position]))
    return list(filter(_contains_words, columns))


def _contains_words(cells: pd.Series) -> bool:
    filled = cells[cells != ""]
    is_code = ~filled.str.contains(r"\pL") | filled.str.fullmatch(CODE_PATTERN)
    return len(filled) > 0 and is_code.mean() < MAX_CODE_FRACTION
