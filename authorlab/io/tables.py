"""Read tables from a file, a directory or an archive, keeping each value as it was written."""

import logging
import re
from collections.abc import Collection, Set
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pandas as pd
from fsspec.utils import infer_compression

from authorlab.io.archives import (
    extract_archive,
    extract_into,
    get_content_suffix,
    is_archive,
    is_compressed,
    list_members,
    read_bytes,
)
from authorlab.io.documents import is_binary, is_document, is_plain_text
from authorlab.io.formats.bibliography import read_bibtex, read_ris, read_web_of_science
from authorlab.io.formats.delimited import read_delimited
from authorlab.io.formats.detection import detect_record_format, reject_unsupported_format
from authorlab.io.formats.json_tables import read_json_tables
from authorlab.io.formats.mail import read_mbox
from authorlab.io.formats.parquet import read_parquet
from authorlab.io.formats.workbooks import read_sheets
from authorlab.io.headers import normalize_header
from authorlab.io.text import decode_text
from authorlab.utils.errors import UserError, format_error

logger = logging.getLogger(__name__)

FORMAT_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".inter", ".item", ".user"], "delimited"),  # the last three are RecBole's
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".bib", ".bibtex"], "bibtex"),
    **dict.fromkeys([".mbox", ".mbx"], "mbox"),
    ".ris": "ris",
    ".ciw": "web_of_science",
}
TEXT_RECORD_READERS = {"bibtex": read_bibtex, "ris": read_ris, "web_of_science": read_web_of_science}
# Files that describe a data set, such as README.txt or Spark's _SUCCESS. This never excludes a table.
METADATA_FILE_NAME = re.compile(r"(?i)_.*|(read ?me|licen[cs]e|copying|citation)\b.*")
SNIFF_BYTES = 4096


@dataclass(frozen=True)
class ReadOptions:
    """The parameters for reading a table.

    Attributes:
        known_names: Normalized column names, by which the header is recognized.
        encoding: The encoding of a file that is not Unicode. None detects it.
        column_names: The columns of a file that has no header.
        sheets: The sheets to read from a workbook. Empty means all visible ones.
    """

    known_names: Set[str]
    encoding: str | None = None
    column_names: list[str] | None = None
    sheets: Collection[str] = ()


def get_table_format(path: PurePath) -> str | None:
    """Return the format that the extension denotes, such as "json" for `posts.jsonl.gz`, or None."""
    if path.name == "mbox":  # as Apple Mail exports it
        return "mbox"
    suffixes = (suffix.lower() for suffix in reversed(path.suffixes[-2:]))
    return next((FORMAT_BY_SUFFIX[suffix] for suffix in suffixes if suffix in FORMAT_BY_SUFFIX), None)


def contains_documents(path: Path) -> bool:
    """Return whether `path` is a directory or an archive that has more documents than tables."""
    if not path.is_dir() and not (is_archive(path) and path.exists()):
        return False
    names = _list_data_files(path)
    table_formats = list(filter(None, map(get_table_format, names)))
    if table_formats:
        document_count = sum(is_document(name) and not get_table_format(name) for name in names)
        if document_count > 1:  # papers are often stored with their bibliographies
            table_formats = [name for name in table_formats if name not in ("bibtex", "ris")]
        return document_count > len(table_formats)
    if len(names) < 2 and not path.is_dir():
        return False
    # Exports such as savedrecs.txt are tables without a table's extension. An e-mail can start like a mailbox.
    directory = extract_archive(path)
    return not names or any(_detect_file_format(directory / name) in (None, "mbox") for name in names)


def read_tables(path: Path, options: ReadOptions) -> dict[str, pd.DataFrame]:
    """Return the non-empty tables in a file, a directory or an archive.

    Returns:
        The tables by name. A name is a relative path, a sheet name, both separated by a space, or "" for the only
        table of a single file.
    """
    if is_archive(path):
        with TemporaryDirectory() as directory:
            extract_into(path, Path(directory))
            tables = _read_directory(Path(directory), options, origin=path)
    elif path.is_dir():
        tables = _read_directory(path, options, origin=path)
    else:
        tables = _read_file(path, options, origin=path)
    tables = {name: table for name, table in tables.items() if not table.empty}
    if not tables:
        raise UserError(f"{path} has no rows; give a table with a header and at least one row")
    return tables


def _list_data_files(path: Path) -> list[PurePath]:
    """Return the members of a directory or an archive, without the files that only describe the data set."""
    names = (name for name in list_members(path) if name.name.lower() != "citation.bib")
    return [name for name in names if get_table_format(name) or not METADATA_FILE_NAME.match(name.name)]


def _read_head(path: Path) -> str:
    if infer_compression(path.name):
        return _decode_head(read_bytes(path))
    with path.open("rb") as stream:
        return _decode_head(stream.read(SNIFF_BYTES))


def _decode_head(contents: bytes) -> str:
    """Return the ASCII characters at the start of a file in any encoding, for format detection."""
    return contents[:SNIFF_BYTES].replace(b"\0", b"").decode("ascii", "ignore")


def _detect_file_format(path: Path) -> str | None:
    return detect_record_format(_read_head(path)) if is_plain_text(path) else None


def _is_table_file(path: Path, known_names: Set[str]) -> bool:
    """Return whether the extension or the first line identifies the file as a table."""
    if get_table_format(path):
        return True
    if not is_plain_text(path) and get_content_suffix(path).lower() not in (".dat", ".data"):
        return False
    head = _read_head(path)
    first_row = re.split(r"[,;|\t]|::", head.partition("\n")[0])
    return bool(detect_record_format(head)) or len(known_names & set(map(normalize_header, first_row))) > 1


def _read_directory(directory: Path, options: ReadOptions, origin: Path) -> dict[str, pd.DataFrame]:
    """Read the tables under `directory`. Messages refer to it as `origin`."""
    names = _list_data_files(directory)
    if is_archive(origin) and (nested_archive := next(filter(is_compressed, names), None)):
        raise UserError(f"{origin} contains another archive, {nested_archive}, which is not supported; unpack it first")
    table_names = [name for name in names if len(names) == 1 or _is_table_file(directory / name, options.known_names)]
    if not table_names:
        raise UserError(f"{origin} has {len(names)} files and no table; name a file in it, or use dataset=folder")
    if skipped := sorted(set(names) - set(table_names)):
        logger.warning("Files skipped as not tables: %s, such as %s.", f"{len(skipped):,}", skipped[0])
    tables = {}
    for name in table_names:
        for sheet, table in _read_file(directory / name, options, origin / name).items():
            key = sheet if len(table_names) == 1 else f"{name.as_posix()} {sheet}".strip()
            tables[key] = table.assign(**_parse_partition_columns(name))
    return tables


def _parse_partition_columns(name: PurePath) -> dict[str, str]:
    """Return the column values that Hive partitioning stores in directory names, as in `year=2021/`."""
    pairs = (unquote(part).split("=", 1) for part in name.parent.parts if "=" in part)
    return {column: value.replace("__HIVE_DEFAULT_PARTITION__", "") for column, value in pairs}


def _read_file(path: Path, options: ReadOptions, origin: Path) -> dict[str, pd.DataFrame]:
    """Read the tables in one file. Messages refer to it as `origin`."""
    contents = read_bytes(path)
    table_format = get_table_format(path)
    try:
        if table_format == "workbook":
            return read_sheets(contents, options.known_names, options.column_names, options.sheets)
        if table_format == "parquet":
            _reject_column_names(options)
            return {"": read_parquet(contents)}
        head = _decode_head(contents)
        table_format = detect_record_format(head) or table_format
        if table_format in (None, "delimited"):
            reject_unsupported_format(contents, head, "" if table_format else get_content_suffix(path).lower())
        if table_format == "mbox":
            _reject_column_names(options)
            return {"": read_mbox(contents, options.encoding)}
        text = decode_text(contents, options.encoding)
        del contents
        return _parse_text(text, table_format, options)
    except MemoryError:
        raise
    except Exception as error:  # the parsers share no exception type
        raise UserError(f"cannot read {origin}: {format_error(error)}") from error


def _parse_text(text: str, table_format: str | None, options: ReadOptions) -> dict[str, pd.DataFrame]:
    """Parse `text` in `table_format`, by default delimited, into tables by name. A single table has the empty name."""
    if not text or text.isspace():
        return {}
    if is_binary(text):
        raise UserError("its binary format is not supported; save it as CSV, or give it the extension of its format")
    if table_format in (None, "delimited"):
        return {"": read_delimited(text, options.known_names, options.column_names)}
    _reject_column_names(options)
    if table_format == "json":
        return read_json_tables(text, options.known_names)
    return {"": TEXT_RECORD_READERS[str(table_format)](text)}


def _reject_column_names(options: ReadOptions) -> None:
    if options.column_names:
        raise UserError("this format names its columns; use dataset.columns instead of dataset.header")
