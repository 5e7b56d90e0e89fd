"""Write result tables in formats that spreadsheets open safely."""

import sys
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow.csv

from authorlab.utils.errors import UserError
from authorlab.utils.files import write_atomically

OUTPUT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx")
MAX_SHEET_ROWS = 1 << 20
MAX_SHEET_COLUMNS = 1 << 14
FORMULA_PREFIX = r"\s*[=+@-]"
# Ids such as -x7Q or @ann, and signed numbers, cannot call a function and must stay unchanged.
SAFE_VALUE_PATTERN = r"@[\w.]+|-[\w-]*[^\W\d][\w-]*|[+-]?\d*\.?\d*"


def check_format(output_path: Path | None) -> None:
    """Raise a UserError if `write_table` does not support the extension. Call it before computing the table."""
    if output_path and output_path.suffix.lower() not in OUTPUT_SUFFIXES:
        raise UserError(f"cannot write {output_path}; its extension must be one of {', '.join(OUTPUT_SUFFIXES)}")


def write_table(table: pd.DataFrame, output_path: Path | None) -> None:
    """Write `table` atomically in the format of the path's extension, or as CSV to stdout if the path is None."""
    if output_path is None:
        escape_formulas(table).to_csv(sys.stdout, index=False, float_format="%.6g")
        return
    suffix = output_path.suffix.lower()
    with write_atomically(output_path) as temporary_path:
        if suffix == ".parquet":
            table.to_parquet(temporary_path, index=False)
        elif suffix == ".xlsx":
            temporary_path.write_bytes(_build_workbook(table))
        elif suffix in (".jsonl", ".json"):
            table.to_json(temporary_path, orient="records", lines=suffix == ".jsonl", force_ascii=False)
        else:
            options = pyarrow.csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
            arrow_table = pyarrow.Table.from_pandas(escape_formulas(table), preserve_index=False)
            pyarrow.csv.write_csv(arrow_table, temporary_path, options)


def escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with an apostrophe before each string that a spreadsheet would evaluate as a formula."""
    escaped = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        cells = table[name].astype(str)
        has_prefix = cells.str.match(FORMULA_PREFIX)
        if has_prefix.any():
            escaped[name] = cells.where(~has_prefix | cells.str.fullmatch(SAFE_VALUE_PATTERN), "'" + cells)
    return escaped


def _build_workbook(table: pd.DataFrame) -> bytes:
    """Build an .xlsx file in memory, because XlsxWriter would wrap a disk error in its own exception type."""
    if len(table) >= MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS:
        raise UserError(f"a sheet has at most {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns; write .csv")
    stream = BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    table.to_excel(stream, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    return stream.getvalue()
