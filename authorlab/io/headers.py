"""Normalize column names, and locate the header among the first rows of a table."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

import pandas as pd

from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

HEADER_SEARCH_ROWS = 30
RECBOLE_FIELD_TYPE = re.compile(r":(?:token|float)(?:_seq)?$")  # as in user_id:token
COMMENT_PREFIXES = ("#", "%", "//")


def normalize_header(name: object) -> str:
    """Return a column name without case, spaces, punctuation or a RecBole field type."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", RECBOLE_FIELD_TYPE.sub("", str(name)))).casefold()


def score_header(cells: Iterable[object], known_names: Set[str]) -> int:
    """Return how many of the normalized `known_names` occur among `cells`."""
    return len(known_names & {normalize_header(cell) for cell in cells})


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with a default index. A named index becomes columns, unless they exist already."""
    is_data = any(frame.index.names) and not frame.columns.isin(frame.index.names).any()
    return frame.reset_index(drop=not is_data)


def check_column_names(column_names: list[str], first_row: Sequence[object]) -> None:
    """Check that `column_names`, the value of `dataset.header`, fits the first row of a headerless table."""
    if len(column_names) != len(first_row):
        raise UserError(f"dataset.header has {len(column_names)} names, and the first row has {len(first_row)} fields")
    if list(map(normalize_header, column_names)) == list(map(normalize_header, first_row)):
        raise UserError("it has that header already; remove dataset.header")


def log_skipped_preamble(line_count: int) -> None:
    """Log the number of lines skipped before the table, if any."""
    if line_count > 0:
        logger.warning("Lines skipped above the table: %d.", line_count)


@dataclass(frozen=True)
class HeaderCandidate:
    """One row, split at one separator.

    Attributes:
        row_index: The row's position, counting blank rows.
        separator: The field separator.
        cells: The fields.
        score: The number of known column names among `cells`.
    """

    row_index: int
    separator: str
    cells: Sequence[object]
    score: int


def find_header(rows: Sequence[Mapping[str, Sequence[object]]], known_names: Set[str]) -> HeaderCandidate:
    """Return the header: the row with the most known names that is not a data row of an earlier header.

    Args:
        rows: The first rows of a table, including blank ones. Each maps the possible separators to the row's fields.
        known_names: Normalized column names.
    """
    best = None
    for row_index, splits in enumerate(rows):
        candidates = [
            HeaderCandidate(row_index, separator, cells, score_header(cells, known_names))
            for separator, cells in splits.items()
            if _count_filled(cells)
        ]
        if not candidates:
            continue
        candidate = max(candidates, key=lambda split: (split.score, len(split.cells)))
        if best is None or _should_replace(best, candidate, rows):
            best = candidate
    if best is None:
        raise UserError(f"its first {len(rows)} rows are blank; remove them")
    return best


def _should_replace(
    earlier: HeaderCandidate, later: HeaderCandidate, rows: Sequence[Mapping[str, Sequence[object]]]
) -> bool:
    """Return whether `earlier` belongs to a preamble above `later`."""
    earlier_count = _count_filled(earlier.cells)
    later_count = _count_filled(later.cells)
    if later.score <= earlier.score:
        is_title = earlier.score == 0 and earlier_count == 1
        return is_title and later_count > 1 and len(later.cells) >= len(earlier.cells)
    if str(earlier.cells[0]).startswith(COMMENT_PREFIXES) and earlier.score < 2:
        return True

    fields = rows[later.row_index].get(earlier.separator, ())
    named_count = earlier_count + (earlier.cells[0] == "")  # an index column has no name
    has_same_width = len(fields) >= len(earlier.cells) and not _count_filled(fields[len(earlier.cells) :])
    fits_as_data = earlier_count > 1 and has_same_width and _count_filled(fields) <= named_count
    if not fits_as_data:
        return True
    follows_blank_row = not any(map(_count_filled, rows[later.row_index - 1].values()))
    if earlier.score == 0:
        return follows_blank_row or later.score > later_count / 2
    return earlier.score == 1 and (follows_blank_row or later.score == later_count)  # such as `Date,2024-01-31`


def _count_filled(cells: Sequence[object]) -> int:
    return sum(cell != "" for cell in cells)
