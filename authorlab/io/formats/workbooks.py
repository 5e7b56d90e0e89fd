"""Read the sheets of a workbook through Calamine, applying merged cells."""

import io
from collections.abc import Collection, Set
from typing import Any

import pandas as pd
lazy from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from authorlab.io.archives import check_zip_limits
from authorlab.io.formats.sheet_compaction import CellRange, compact_workbook
from authorlab.io.headers import HEADER_SEARCH_ROWS, check_column_names, find_header, log_skipped_preamble
from authorlab.utils.errors import UserError


def read_sheets(
    contents: bytes, known_names: Set[str], column_names: list[str] | None, sheet_names: Collection[str]
) -> dict[str, pd.DataFrame]:
    """Return the non-empty sheets of a workbook by name, with object dtype.

    Args:
        contents: An .xlsx, .xlsm, .xlsb, .xls or .ods file.
        known_names: Normalized column names, by which the header is recognized.
        column_names: The columns of sheets that have no header.
        sheet_names: The sheets to read. Empty means all visible ones.
    """
    check_zip_limits(contents)
    contents, ods_merged_ranges = compact_workbook(contents)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(contents))
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if missing := set(sheet_names) - {sheet.name for sheet in worksheets}:
        choices = ", ".join(workbook.sheet_names)
        raise UserError(f"it has no sheet {min(missing)!r}; set dataset.sheet to one of {choices}")

    tables = {}
    for name in sheet_names or [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=ods_merged_ranges is None)
        merged_ranges = sheet.merged_cell_ranges if ods_merged_ranges is None else ods_merged_ranges.get(name, [])
        rows, continuation_rows = _read_rows(sheet, merged_ranges)
        if not any(map(_is_filled, rows)):
            continue
        if column_names:
            data_rows = list(filter(_is_filled, rows))
            check_column_names(column_names, data_rows[0])
            tables[name] = pd.DataFrame(data_rows, columns=column_names, dtype=object)
        else:
            tables[name] = _split_header(rows, continuation_rows, known_names)
    return tables


def _is_filled(row: list[Any]) -> bool:
    return row.count("") < len(row)


def _read_rows(sheet: CalamineSheet, merged_ranges: list[CellRange]) -> tuple[list[list[Any]], set[int]]:
    """Return the rows with vertically merged values repeated, and the indices of the rows that continue a merge.

    A cell merged across the full width of the sheet is a section heading, and is blanked.
    """
    rows = sheet.to_python()
    row_offset, column_offset = sheet.start or (0, 0)
    continuation_rows: set[int] = set()
    for (top, left), (bottom, right) in merged_ranges:
        first_row = top - row_offset
        column = left - column_offset
        if not (0 <= first_row < len(rows) and 0 <= column < sheet.width):
            continue
        is_heading = column == 0 and sheet.width > 1 and right - left + 1 >= sheet.width
        value = "" if is_heading else rows[first_row][column]
        row_indices = range(first_row, min(bottom - row_offset + 1, len(rows)))
        for row_index in row_indices:
            # A row that is otherwise blank only makes the merged cell taller.
            if row_index == first_row or _is_filled(rows[row_index]):
                rows[row_index][column] = value
        continuation_rows.update(row_indices[1:])
    return rows, continuation_rows


def _split_header(rows: list[list[Any]], continuation_rows: set[int], known_names: Set[str]) -> pd.DataFrame:
    """Return the rows under the header. A header spans two rows if one of its cells is merged downwards."""
    first_index = next(index for index, row in enumerate(rows) if _is_filled(row))
    leading_rows = [{"": row} for row in rows[first_index : first_index + HEADER_SEARCH_ROWS]]
    header_index = first_index + find_header(leading_rows, known_names).row_index
    log_skipped_preamble(sum(map(_is_filled, rows[:header_index])))
    names = rows[header_index]
    if header_index + 1 in continuation_rows:
        header_index += 1
        names = [lower or upper for upper, lower in zip(names, rows[header_index])]
    data_rows = [row for row in rows[header_index + 1 :] if _is_filled(row) and row != names]
    return pd.DataFrame(data_rows, columns=names, dtype=object)
