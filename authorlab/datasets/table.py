"""Read the user's own table."""

from pathlib import Path

import pandas as pd

from authorlab.datasets.preprocessing.columns import ColumnMapping, as_list, get_header_names
from authorlab.datasets.preprocessing.merging import merge_tables
from authorlab.io.tables import ReadOptions, read_tables


def read_table(
    path: Path,
    columns: ColumnMapping | None = None,
    encoding: str | None = None,
    header: list[str] | None = None,
    sheet: str | list[str] | None = None,
) -> pd.DataFrame:
    """Read a table in any supported format, without converting its cells.

    Args:
        path: A file, or a directory or an archive of files whose rows are concatenated.
        columns: The user's column for each role, by which the header and the data sheets are recognized.
        encoding: The encoding of a file that is not Unicode. None detects it.
        header: The column names of a file that has no header.
        sheet: The sheets or files to read. None selects those that contain the data.
    """
    columns = columns or {}
    sheets = list(map(str, as_list(sheet)))
    tables = read_tables(path, ReadOptions(get_header_names(columns), encoding, header, sheets))
    return merge_tables(tables, columns, sheets)
