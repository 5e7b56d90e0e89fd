"""Read bibliographic exports as tables with one row per publication: RIS, BibTeX and Web of Science plain text."""

import re
from typing import Any

import pandas as pd
lazy import bibtexparser
lazy from bibtexparser.middlewares import RemoveEnclosingMiddleware
lazy from bibtexparser.middlewares.names import split_multiple_persons_names
lazy from bibtexparser.model import DuplicateBlockKeyBlock, DuplicateFieldKeyBlock, Entry, ParsingFailedBlock
lazy from pylatexenc.latex2text import LatexNodes2Text
lazy from rispy.parser import RisParser, WokParser

from authorlab.utils.errors import UserError

# The RIS tags that supply each column, in order of preference.
RIS_COLUMNS = {
    "authors": ("AU", "A1"),
    "title": ("TI", "T1", "CT"),
    "abstract": ("AB", "N2"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("JF", "JO", "T2", "JA"),
    "keywords": ("KW",),
    "doi": ("DO",),
}
WEB_OF_SCIENCE_NAME_TAGS = ("AU", "AF")  # one name per line


def read_ris(text: str) -> pd.DataFrame:
    """Return the records of an RIS file, with the columns of RIS_COLUMNS followed by the other tags."""
    rows = []
    for record in _parse_tagged_records(text, RisParser, "RIS"):
        row: dict[str, Any] = {}
        for column, tags in RIS_COLUMNS.items():
            tag = next((tag for tag in tags if record.get(tag)), None)
            if tag is not None:
                lines = record.pop(tag)
                row[column] = lines if column == "authors" else ("; " if column == "keywords" else " ").join(lines)
        if "year" in row:
            row["year"] = _extract_year(row["year"])
        rows.append(row | {tag: " ".join(lines) for tag, lines in record.items()})
    return pd.DataFrame(rows, dtype=object)


def read_web_of_science(text: str) -> pd.DataFrame:
    """Return the records of a plain-text export, with the field tags as columns, as in the tab-delimited export."""
    rows = [
        {tag: ("; " if tag in WEB_OF_SCIENCE_NAME_TAGS else " ").join(lines) for tag, lines in record.items()}
        for record in _parse_tagged_records(text, WokParser, "Web of Science")
    ]
    return pd.DataFrame(rows, dtype=object)


def read_bibtex(text: str) -> pd.DataFrame:
    """Return the entries of a BibTeX file, with the citation key as `id` and LaTeX markup converted to Unicode."""
    converter = LatexNodes2Text()
    rows = []
    for entry in _parse_bibtex_entries(text):
        row: dict[str, Any] = {"id": entry.key, "entry_type": entry.entry_type}
        row |= {field.key.lower(): str(field.value) for field in entry.fields}
        if "author" in row:
            names = split_multiple_persons_names(" ".join(row["author"].split()))
            row["author"] = [_convert_latex(name, converter) for name in names if name != "others"]
        for field in row.keys() & {"title", "abstract", "journal", "booktitle"}:
            row[field] = _convert_latex(row[field], converter)
        if "year" in row or "date" in row:
            row["year"] = _extract_year(row.get("year") or row.get("date", ""))
        rows.append(row)
    return pd.DataFrame(rows, dtype=object)


def _parse_bibtex_entries(text: str) -> list[Entry]:
    """Return the entries in file order, including those with a repeated key or field, as databases export them."""
    library = bibtexparser.parse_string(text)
    entries = []
    for block in library.blocks:
        if isinstance(block, DuplicateBlockKeyBlock | DuplicateFieldKeyBlock):
            if isinstance(block.ignore_error_block, Entry):
                entries.append(RemoveEnclosingMiddleware().transform_entry(block.ignore_error_block, library))
        elif isinstance(block, ParsingFailedBlock):
            raise UserError(f"the BibTeX entry at line {(block.start_line or 0) + 1} is malformed; correct it")
        elif isinstance(block, Entry):
            entries.append(block)
    return entries


def _parse_tagged_records(text: str, parser_class: type[RisParser], format_name: str) -> list[dict[str, list[str]]]:
    """Return the non-blank lines of each tag in each record."""
    lines = [line.lstrip("\ufeff") for line in re.split(r"\r\n?|\n", text) if line.strip()]
    tags = {line[:2] for line in lines}
    # Every tag is a list tag, since rispy keeps only the first of several lines with the same scalar tag.
    parser = parser_class(
        mapping={tag: tag for tag in tags | {parser_class.START_TAG}},
        list_tags=list(tags - {parser_class.START_TAG}),
        delimiter_tags_mapping={},
    )
    records = parser.parse_lines(iter(lines))
    start_count = sum(parser.parse_line(line)[0] == parser_class.START_TAG for line in lines)
    if len(records) != start_count or not records:
        raise UserError(f"only {len(records)} of its {start_count} {format_name} records end in ER; export it again")
    return [
        {tag: [value] if isinstance(value, str) else list(filter(None, value)) for tag, value in record.items()}
        for record in records
    ]


def _extract_year(value: str) -> str:
    """Return the four-digit year in a value such as `2015/03/01/` or `2015a`, or "" for one such as `in press`."""
    match = re.search(r"\d{4}", value)
    return match[0] if match else ""


def _convert_latex(value: str, converter: LatexNodes2Text) -> str:
    """Convert LaTeX to plain text. Exports leave %, & and a single $ unescaped, and mean them literally."""
    if re.search(r"[\\{}~]|--", value):
        literal_characters = "%&$" if len(re.findall(r"(?<!\\)\$", value)) % 2 else "%&"
        value = converter.latex_to_text(re.sub(rf"(?<!\\)([{literal_characters}])", r"\\\1", value))
    return " ".join(value.split())
