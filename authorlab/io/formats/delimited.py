"""Read CSV and other delimited text. Every cell stays a string, so `007` and `NA` are preserved."""

import csv
import io
import logging
import re
from collections.abc import Set
from contextlib import suppress
from functools import reduce
from itertools import dropwhile, islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from authorlab.io.headers import (
    COMMENT_PREFIXES,
    HEADER_SEARCH_ROWS,
    check_column_names,
    find_header,
    log_skipped_preamble,
    score_header,
)
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

CSV_SEPARATORS = ",;\t|"
BLOCK_BYTES = 1 << 26  # the parser's block size, and so the maximum row length
MAX_SNIFFED_LINE_LENGTH = 100_000  # below the csv module's default field size limit
# One row and its line ending. A quoted field may contain line endings.
ROW_PATTERN = re.compile(r'((?:(?<![^,;\t|\r\n])"(?:[^"]|"")*+"(?![^,;\t|\r\n ])|[^\r\n"]++|")*+)(?:\r\n|[\r\n]|\Z)')


def read_delimited(text: str, known_names: Set[str], column_names: list[str] | None = None) -> pd.DataFrame:
    """Parse delimited text, detecting the separator and skipping any preamble.

    Args:
        text: The file's contents.
        known_names: Normalized column names, by which the header is recognized.
        column_names: The columns of a file that has no header.
    """
    rows = list(islice(dropwhile(lambda row: not row[1], ROW_PATTERN.finditer(text)), HEADER_SEARCH_ROWS))
    lines = [row[1][:MAX_SNIFFED_LINE_LENGTH] for row in rows]
    if column_names:
        separator, preamble_length = _locate_first_row(lines, column_names)
        body_start = rows[preamble_length].start()
    else:
        separator, preamble_length = _locate_header(lines, known_names)
        column_names = _split_fields(lines[preamble_length], separator)
        body_start = rows[preamble_length].end()

    if separator in CSV_SEPARATORS:
        table = _parse_csv(text, body_start, separator, column_names)
    else:
        table = _split_unquoted_lines(text[body_start:], separator, column_names)
    log_skipped_preamble(sum(bool(line.strip(f"{separator} \t")) for line in lines[:preamble_length]))
    return table


def _split_fields(line: str, separator: str) -> list[str]:
    if separator == "::":
        return line.split(separator)
    line = re.sub(r"[\r\n]", " ", line).strip(" ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _locate_header(lines: list[str], known_names: Set[str]) -> tuple[str, int]:
    """Return the separator and the index of the header line."""
    splits = [{separator: _split_fields(line, separator) for separator in CSV_SEPARATORS} for line in lines]
    header = find_header(splits, known_names)
    # Prose also has spaces and known names, so these separators apply only to a first line that has no other one.
    if header.score < 2 and not re.search(f"[{CSV_SEPARATORS}]", lines[0]):
        if score_header(_split_fields(lines[0], " "), known_names) > 1:
            return " ", 0
        if "::" in lines[0]:
            return "::", 0
    return header.separator, header.row_index


def _locate_first_row(lines: list[str], column_names: list[str]) -> tuple[str, int]:
    """Return the separator that gives most lines one field per column, and the index of the first data line."""
    field_counts = {
        separator: [len(_split_fields(line, separator)) for line in lines] for separator in ["\t", "::", *",;| "]
    }
    fitting = [separator for separator, counts in field_counts.items() if len(column_names) in counts]
    if not fitting:
        separator = next((separator for separator, counts in field_counts.items() if max(counts) > 1), ",")
        widest_line = max(lines, key=lambda line: len(_split_fields(line, separator)))
        check_column_names(column_names, _split_fields(widest_line, separator))
    separator = max(fitting, key=lambda separator: field_counts[separator].count(len(column_names)))
    row_index = 0
    while field_counts[separator][row_index] != len(column_names) and (
        field_counts[separator][row_index] <= 1 or lines[row_index].startswith(COMMENT_PREFIXES)
    ):
        row_index += 1
    if separator in CSV_SEPARATORS or field_counts[separator][row_index] <= len(column_names):
        check_column_names(column_names, _split_fields(lines[row_index], separator))
    return separator, row_index


def _parse_csv(text: str, body_start: int, separator: str, column_names: list[str]) -> pd.DataFrame:
    """Parse `text[body_start:]` with Arrow's CSV reader."""
    if body_start == len(text):
        return pd.DataFrame(columns=column_names)
    first_line = next(ROW_PATTERN.finditer(text, body_start))[1][:MAX_SNIFFED_LINE_LENGTH]
    # Web of Science ends each data row with a separator, but not the header.
    has_trailing_separator = _split_fields(first_line, separator)[len(column_names) :] == [""]
    field_names = [str(index) for index in range(len(column_names) + has_trailing_separator)]
    body, is_quoted = _prepare_body(text, body_start, separator, len(field_names))
    ragged_rows: list[pyarrow.csv.InvalidRow] = []

    def record_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f"{separator} \t\x1a"):
            ragged_rows.append(row)
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=field_names, block_size=BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if is_quoted else False,
                newlines_in_values=is_quoted,
                invalid_row_handler=record_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(field_names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if "straddl" not in str(error):
            raise
        raise UserError(f"a row is longer than {BLOCK_BYTES >> 20} MB; split its text into several rows") from error
    if ragged_rows:
        row = ragged_rows[0]
        raise UserError(
            f"a row has {row.actual_columns} fields instead of {len(field_names)}: {row.text[:60]!r}; "
            f"add the missing fields, or quote the text that contains {separator!r}"
        )
    if has_trailing_separator:
        if pc.any(pc.not_equal(table.columns[-1], "")).as_py():
            raise UserError(f"rows have {len(field_names)} fields, and the header has {len(column_names)}; add a name")
        table = table.drop_columns(field_names[-1])
    frame = _drop_repeated_headers(table, column_names).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    return frame.set_axis(column_names, axis=1)


def _prepare_body(text: str, body_start: int, separator: str, field_count: int) -> tuple[pa.Buffer, bool]:
    """Return the data rows as UTF-8, and whether quotation marks in them delimit fields."""
    body = pa.py_buffer(text.encode()).slice(len(text[:body_start].encode()))
    if separator == "\t":  # tab-separated files often have no quoting, and then a quotation mark is text
        line_count = text.count("\n", body_start) + (not text.endswith("\n"))
        has_one_row_per_line = field_count > 1 and text.count("\t", body_start) == line_count * (field_count - 1)
        return body, _is_valid_quoting(body, separator, single_line=has_one_row_per_line, allow_space_quote=True)
    if _is_valid_quoting(body, separator, single_line=False, allow_space_quote=False):
        return body, True
    body = pa.py_buffer(_strip_spaces_before_quotes(text[body_start:], separator).encode())
    if _is_valid_quoting(body, separator, single_line=False, allow_space_quote=True):
        return body, True
    line_number = _find_invalid_quote_line(text, separator)
    raise UserError(f"line {line_number} has an unbalanced quotation mark; double it or remove it")


def _is_valid_quoting(body: pa.Buffer, separator: str, single_line: bool, allow_space_quote: bool) -> bool:
    """Return whether every quoted field is closed. Arrow lets an unclosed one silently absorb the following rows.

    Args:
        body: The data rows.
        separator: The field separator.
        single_line: Whether a quoted field must close on the line where it opens.
        allow_space_quote: Whether an unquoted field may start with spaces and a quotation mark.
    """
    terminators = re.escape(separator) + r"\r\n"
    quoted_character = r'[^"\n]' if single_line else '[^"]'
    unquoted_start = rf'[^"{terminators}]' if allow_space_quote else rf' *[^" {terminators}]'
    field = rf'"(?:{quoted_character}|"")*" *| +|{unquoted_start}[^{terminators}]*'
    offsets = pa.array([0, body.size], pa.int64()).buffers()[1]
    body_array = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return pc.match_substring_regex(body_array, rf"^(?:(?:{field})?[{terminators}])*(?:{field})?$")[0].as_py()


def _strip_spaces_before_quotes(body: str, separator: str) -> str:
    """Rewrite `ann, "a, b"` as `ann,"a, b"`, since Arrow treats a quotation mark after a space as text."""
    quoted_field = rf'(?:(?<=[{separator}\r\n])|^) *("(?:[^"]|"")*+")(?= *(?:[{separator}\r\n]|$))'
    return re.sub(quoted_field, r"\1", body)


def _find_invalid_quote_line(text: str, separator: str) -> int:
    csv.field_size_limit(BLOCK_BYTES)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    last_valid_line = 0
    with suppress(csv.Error):
        for _ in reader:
            last_valid_line = reader.line_num
    return last_valid_line + 1


def _drop_repeated_headers(table: pa.Table, column_names: list[str]) -> pa.Table:
    """Drop rows that equal the header, as left by concatenating files."""
    if len(column_names) < 2:
        return table
    is_header = reduce(pc.and_, (pc.equal(column, name) for column, name in zip(table.columns, column_names)))
    header_count = pc.sum(is_header).as_py()
    if not header_count:
        return table
    logger.warning("Repeated header rows skipped: %d.", header_count)
    return table.filter(pc.invert(is_header))


def _split_unquoted_lines(body: str, separator: str, column_names: list[str]) -> pd.DataFrame:
    """Split lines at runs of spaces or at `::`. The last field may contain the separator."""
    lines = pd.Series(re.split(r"[\r\n]+", body), dtype="str").str.strip()
    lines = lines[lines != ""]
    if separator == " " and lines.str.contains(r'(?:^| )"[^"]*"(?: |$)').all():  # as R's write.table quotes strings
        return pd.DataFrame(csv.reader(lines, delimiter=" ", skipinitialspace=True), columns=column_names)
    fields = lines.str.split(None if separator == " " else separator, n=len(column_names) - 1, expand=True)
    fields = fields.reindex(columns=range(len(column_names)))
    is_short = fields.iloc[:, -1].isna()
    if is_short.any():
        raise UserError(f"a row has fewer than {len(column_names)} fields: {lines[is_short].iloc[0][:60]!r}")
    return fields.set_axis(column_names, axis=1).reset_index(drop=True)
