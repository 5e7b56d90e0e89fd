"""Read a table of author attributes, such as demographics."""

import logging
from pathlib import Path

import pandas as pd

from authorlab.datasets.preprocessing.aliases import ALIASES
from authorlab.datasets.preprocessing.merging import find_key_column, read_best_table
from authorlab.io.cells import as_names, as_strings
from authorlab.io.headers import RECBOLE_FIELD_TYPE, normalize_header, with_index_as_columns
from authorlab.io.tables import ReadOptions
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

COMMON_ATTRIBUTES = {"age", "gender", "sex", "occupation", "country", "zip", "postcode"}  # for header detection


def read_attributes(
    table: pd.DataFrame | str | Path, author_column: object = None, encoding: str | None = None
) -> pd.DataFrame:
    """Return the attributes as strings indexed by author name, with "" for a missing value.

    Args:
        table: A table with one row per author, or its path.
        author_column: The preferred name of the column of authors. The usual aliases apply too.
        encoding: The encoding of a file that is not Unicode. None detects it.
    """
    if isinstance(table, pd.DataFrame):
        return as_attributes(with_index_as_columns(table), "the table of attributes", author_column)
    path = Path(str(table)).expanduser()
    if not path.exists():
        raise UserError(f"the table of attributes {path} does not exist")
    known_names = {*ALIASES["author"], "id", normalize_header(author_column), *COMMON_ATTRIBUTES}
    return as_attributes(read_best_table(path, ReadOptions(known_names, encoding)), str(path), author_column)


def as_attributes(frame: pd.DataFrame, origin: str, author_column: object = None) -> pd.DataFrame:
    """Convert a raw table as `read_attributes` does. Messages refer to the table as `origin`."""
    names = [normalize_header(name) for name in frame.columns]
    key_position = find_key_column(frame, author_column, [*ALIASES["author"], "id"])
    if key_position is None:
        raise UserError(f"{origin} has no column of users; call it `user`")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{origin} has several columns called {repeated[0]!r}; rename all but one")
    # A column without a name is padding or a row number.
    positions = [position for position, name in enumerate(names) if name and position != key_position]
    if not positions:
        raise UserError(f"{origin} has only the column of users; add a column for each attribute")

    labels = [RECBOLE_FIELD_TYPE.sub("", str(name).strip()) for name in frame.columns]
    key = labels[key_position]
    table = pd.DataFrame({labels[position]: as_strings(frame.iloc[:, position]) for position in positions})
    table.insert(0, key, as_names(frame.iloc[:, key_position]))
    has_author = table[key] != ""
    if anonymous_count := int((~has_author & (table != "").any(axis=1)).sum()):
        logger.warning("Rows of %s skipped for having no user: %s.", origin, f"{anonymous_count:,}")
    table = table[has_author].drop_duplicates().set_index(key).rename_axis("author")
    if table.index.has_duplicates:
        author = table.index[table.index.duplicated()][0]
        raise UserError(f"{origin} describes the user {author!r} in two ways; keep one")
    return table
