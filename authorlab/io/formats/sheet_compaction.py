"""Remove large empty gaps from the sheets of .xlsx and .ods files.

Calamine allocates a sheet's bounding rectangle, so one value at Z1048576 costs a gigabyte. The sheets of such files
are rewritten before it reads them. Calamine also does not report the merged cells of an .ods file, so the same pass
collects them.
"""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

lazy from lxml import etree
lazy from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # zero-based (row, column) of the first and the last cell

MIN_SPARSE_AREA = 2_000_000  # cells in the bounding rectangle
MAX_AREA_PER_CELL = 30  # a sheet with a larger ratio of area to stored cells is compacted

XLSX_ROW = re.compile(rb'(<(?:\w+:)?row\b[^>]*?\sr=")(\d+)')
XLSX_CELL = re.compile(rb'(<(?:\w+:)?c\b[^>]*?\sr=")([A-Z]+)(\d+)')
XLSX_MERGE = re.compile(rb'(<(?:\w+:)?mergeCell\s+ref=")([A-Z]+\d+):([A-Z]+\d+)')
XLSX_DIMENSION = re.compile(rb"<(?:\w+:)?dimension\b[^>]*/>")

ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
# A merge, or many repeated rows or columns that precede a value.
ODS_NEEDS_REWRITE = re.compile(
    rb'-spanned="(?!1")|columns-repeated="\d{3,}"[^>]*><table:table-cell[^>]*value-type'
    rb'|rows-repeated="\d{3,}"(?:(?!</table:table>).)*?value-type',
    re.DOTALL,
)


def compact_workbook(contents: bytes) -> tuple[bytes, dict[str, list[CellRange]] | None]:
    """Return the workbook without large gaps between its values.

    Returns:
        The file's contents, unchanged unless a sheet is sparse; and for an .ods file the merged ranges by sheet name,
        or None for other formats.
    """
    if not contents.startswith(b"PK"):
        return contents, None
    package = zipfile.ZipFile(io.BytesIO(contents))
    replacements = {}
    merged_ranges: dict[str, list[CellRange]] | None = None
    if "content.xml" in package.namelist():
        merged_ranges = {}
        markup = package.read("content.xml")
        if ODS_NEEDS_REWRITE.search(markup):
            root = etree.fromstring(markup, etree.XMLParser(resolve_entities=False, huge_tree=True))
            for table in root.iter(f"{ODS_TABLE}table"):
                merged_ranges[table.get(f"{ODS_TABLE}name")] = _compact_ods_sheet(table)
            replacements["content.xml"] = etree.tostring(root, encoding="utf-8")
    for name in package.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name) and _is_sparse_xlsx_sheet(markup := package.read(name)):
            replacements[name] = _compact_xlsx_sheet(markup)
    if not replacements:
        return contents, merged_ranges

    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as rewritten:
        for name in package.namelist():
            rewritten.writestr(name, replacements.get(name) or package.read(name))
    return stream.getvalue(), merged_ranges


def _is_sparse_xlsx_sheet(markup: bytes) -> bool:
    """Compare an upper bound on the sheet's area with its cell count, without parsing the XML."""
    last_reference = re.match(rb' r="[A-Z]*(\d+)', markup[markup.rfind(b' r="') :][:32])
    row_count = int(last_reference[1]) if last_reference else 0
    max_area = max(MIN_SPARSE_AREA, MAX_AREA_PER_CELL * markup.count(b' r="'))
    for letter_count, column_count in [(1, 26), (2, 26 + 26**2), (3, 16_384)]:
        if row_count * column_count > max_area:
            return bool(re.search(rb' r="[A-Z]{%d}' % letter_count, markup))
    return False


def _compact_xlsx_sheet(markup: bytes) -> bytes:
    """Renumber the rows and columns that have cells consecutively."""
    references = XLSX_CELL.findall(markup)
    row_numbers = sorted({int(row) for _, _, row in references})
    column_by_letters = {letters: xl_cell_to_rowcol(f"{letters.decode()}1")[1] for _, letters, _ in references}
    columns = sorted(column_by_letters.values())

    def format_reference(row_index: int, column_index: int) -> bytes:
        return f"{xl_col_to_name(max(column_index, 0))}{max(row_index, 0) + 1}".encode()

    def renumber_cell(match: re.Match[bytes]) -> bytes:
        column_index = bisect_left(columns, column_by_letters[match[2]])
        return match[1] + format_reference(bisect_left(row_numbers, int(match[3])), column_index)

    def renumber_merge(match: re.Match[bytes]) -> bytes:
        top, left = xl_cell_to_rowcol(match[2].decode())
        bottom, right = xl_cell_to_rowcol(match[3].decode())
        first = bisect_left(row_numbers, top + 1), bisect_left(columns, left)
        last_row = max(bisect_right(row_numbers, bottom + 1) - 1, first[0])
        last_column = max(bisect_right(columns, right) - 1, first[1])
        return match[1] + format_reference(*first) + b":" + format_reference(last_row, last_column)

    markup = XLSX_ROW.sub(lambda match: b"%s%d" % (match[1], bisect_left(row_numbers, int(match[2])) + 1), markup)
    return XLSX_MERGE.sub(renumber_merge, XLSX_CELL.sub(renumber_cell, XLSX_DIMENSION.sub(b"", markup)))


def _iter_ods_cells(row: etree._Element) -> Iterator[tuple[etree._Element, int, int]]:
    """Yield each cell element of a row with the start and end of the columns that it is repeated over."""
    start = 0
    for cell in row:
        end = start + int(cell.get(f"{ODS_TABLE}number-columns-repeated", 1))
        yield cell, start, end
        start = end


def _is_filled_ods_cell(cell: etree._Element) -> bool:
    return cell.get(ODS_VALUE_TYPE) is not None or len(cell) > 0 or cell.tag == f"{ODS_TABLE}covered-table-cell"


def _compact_ods_sheet(table: etree._Element) -> list[CellRange]:
    """Shorten each run of empty rows or columns to one, in place, and return the merged ranges."""
    rows = list(table.iter(f"{ODS_TABLE}table-row"))
    filled_columns = {0}
    for row in rows:
        for cell, start, end in _iter_ods_cells(row):
            if _is_filled_ods_cell(cell):
                filled_columns.update(range(start, end))
    columns = sorted(filled_columns)
    columns = sorted(filled_columns | {left + 1 for left, right in pairwise(columns) if right > left + 1})

    merged_ranges = []
    row_index = 0
    for row in rows:
        cells = list(_iter_ods_cells(row))
        if not any(_is_filled_ods_cell(cell) for cell, _, _ in cells):
            row.set(f"{ODS_TABLE}number-rows-repeated", "1")
        for cell, start, end in cells:
            column_index = bisect_left(columns, start)
            repeat_count = bisect_left(columns, end) - column_index
            if repeat_count == 0:
                row.remove(cell)
                continue
            cell.set(f"{ODS_TABLE}number-columns-repeated", str(repeat_count))
            row_span = int(cell.get(f"{ODS_TABLE}number-rows-spanned", 1))
            column_span = int(cell.get(f"{ODS_TABLE}number-columns-spanned", 1))
            if row_span > 1 or column_span > 1:
                last_cell = (row_index + row_span - 1, column_index + column_span - 1)
                merged_ranges.append(((row_index, column_index), last_cell))
        row_index += int(row.get(f"{ODS_TABLE}number-rows-repeated", 1))
    return merged_ranges
