"""Build a `Corpus` from a table of raw cells."""

import logging
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus, Source
from authorlab.datasets.preprocessing.authorship import AuthorOptions, parse_authorship
from authorlab.datasets.preprocessing.chunking import chunk_table
from authorlab.datasets.preprocessing.columns import (
    AUTHOR_ID,
    TEXT_FALLBACK,
    ColumnMapping,
    as_texts,
    build_missing_column_error,
    choose_columns,
    to_canonical_columns,
    warn_of_longer_text,
)
from authorlab.datasets.preprocessing.nested import flatten_nested
from authorlab.datasets.preprocessing.periods import MONTHS_PER_PERIOD, UNDATED, Period, parse_times
from authorlab.datasets.preprocessing.row_validation import find_unusable_rows
from authorlab.io.cells import as_categories, as_flags, as_ids, as_strings
from authorlab.io.dates import DateOptions
from authorlab.io.headers import with_index_as_columns
from authorlab.io.numbers import parse_numbers
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

DECIMAL_MARKS = {"point": ".", "comma": ",", None: None}


@dataclass
class TableSchema:
    """The `dataset` parameters that say how to interpret a table.

    configs/config.yaml has the defaults for users. The defaults here disable inference, and apply to tables built in
    code and to models saved before a parameter existed.

    Attributes:
        columns: The user's column for each role.
        period: The unit by which times are binned.
        day_first: Whether 01/02/2024 is the first of February. None infers it.
        date_format: A `strptime` format for the time column. None infers it.
        date_language: The ISO 639-1 code of the language of month names. None infers it.
        author_separator: The string between co-authors.
        bylines: Whether `Ann Lee and Bo Chan, AP` lists authors. None infers it.
        placeholder_authors: Names that denote no author, compared without case.
        fill_down: Whether a blank author is that of the row above. None raises a UserError if that seems likely.
        whole_ids: Whether the id 12.0 is 12 in a column of integers.
        decimal: The decimal mark of ratings. None infers it.
        piece_words: The approximate length in words of the chunks that texts are split into. None keeps them intact.
    """

    columns: ColumnMapping = field(default_factory=dict)
    period: Period = "year"
    day_first: bool | None = None
    date_format: str | None = None
    date_language: str | None = None
    author_separator: str | None = ";"
    bylines: bool | None = False
    placeholder_authors: list[str] = field(default_factory=list)
    fill_down: bool | None = False
    whole_ids: bool = False
    decimal: Literal["point", "comma"] | None = None
    piece_words: PositiveInt | None = None


def build_corpus(
    frame: pd.DataFrame,
    schema: TableSchema,
    needs: Collection[str] = ("author",),
    known: Collection[str] | None = None,
    drop_undated: bool = False,
) -> Corpus:
    """Assign column roles, convert the cells and drop the unusable rows.

    Args:
        frame: The raw table.
        schema: How to interpret it.
        needs: The roles that the job requires. A column of another role is ignored, with a warning, if it is invalid.
        known: For prediction input, the authors of the fitted model. None means that the rows are training data.
        drop_undated: Whether to drop rows without a time even if `needs` lacks `time`. Otherwise it is imputed.
    """
    is_training = known is None
    frame = flatten_nested(with_index_as_columns(frame), schema.columns)
    positions = choose_columns(frame, schema.columns)
    for role in needs:
        if role not in positions:
            raise build_missing_column_error(frame, role)
    if is_training and not schema.columns.get("text"):
        warn_of_longer_text(frame, positions)

    table = to_canonical_columns(frame, positions)
    if "author" in needs and len(table):
        table = _fill_down_authors(table, schema.fill_down)
    file_rows: np.ndarray | slice = slice(None)
    if schema.piece_words and is_training:
        table = chunk_table(table, schema.piece_words, needs)
        file_rows = table.index.to_numpy()
        table = table.reset_index(drop=True)
    rows = _convert_columns(table, schema, needs)
    if "author" in table:
        options = AuthorOptions(
            schema.author_separator, schema.bylines, schema.whole_ids, schema.placeholder_authors, known
        )
        authors, authorship = parse_authorship(table["author"], table.get(AUTHOR_ID), options)
    else:
        authors = pd.Index([], dtype=str)
        authorship = csr_array((len(rows), 0), dtype=bool)

    source = Source(rows, len(rows), period=schema.period)
    corpus = Corpus(rows, authors, authorship, source)
    is_usable = np.ones(len(rows), bool)
    for reason, mask in find_unusable_rows(table, corpus, needs, is_training, drop_undated).items():
        if dropped_count := int((is_usable & mask).sum()):
            source.dropped[f"rows with {reason}"] = dropped_count
        is_usable &= ~mask
    if not is_usable.any() and (len(rows) or is_training):
        causes = describe_counts(source.dropped) or "there are none"
        raise UserError(f"no row is usable ({causes}); check dataset.columns")
    if not is_usable.all():
        corpus = reset_source(corpus.take(is_usable))
    _impute_missing_times(corpus)

    used_roles = {*corpus.rows, "author", AUTHOR_ID, TEXT_FALLBACK}
    if "period" in corpus.rows:
        used_roles.add("time")
    for role in filter(used_roles.__contains__, positions):
        source.columns[role] = [str(frame.columns[position]) for position in positions[role]]
    used_columns = [name for names in source.columns.values() for name in names]
    corpus.source.metadata = frame.loc[:, ~frame.columns.astype(str).isin(used_columns)].iloc[file_rows]
    return corpus


def log_data_issues(corpus: Corpus, needs: Collection[str]) -> Corpus:
    """Log the counts of dropped rows and of empty texts, and return `corpus`."""
    if corpus.source.dropped:
        logger.warning("Dropped %s.", describe_counts(corpus.source.dropped))
    uses_text = "text" in corpus.rows and "vector" not in corpus.rows and "item" not in needs
    if uses_text and (empty_count := int((corpus.rows["text"] == "").sum())):
        logger.warning("Rows with no text, for which predictions are uninformed: %s.", f"{empty_count:,}")
    return corpus


def summarize_corpus(corpus: Corpus) -> str:
    """Return one sentence with the row count, the author count and the source column of each role."""
    roles = (
        role if names == [role] else f"{role} from {' + '.join(map(repr, names))}"
        for role, names in corpus.source.columns.items()
    )
    row_count = describe_counts({"rows": len(corpus)})
    noun = "users" if "item" in corpus.rows or "rating" in corpus.rows else "authors"
    author_count = describe_counts({noun: len(corpus.authors)}) or "unnamed authors"
    return f"Read {row_count} by {author_count}: {', '.join(roles)}."


def reset_source(corpus: Corpus) -> Corpus:
    """Make a subset the entire data set, by modifying its `source`, so that the other rows are never encoded."""
    corpus.source.rows = corpus.rows.reset_index(drop=True)
    return Corpus(corpus.source.rows, corpus.authors, corpus.authorship, corpus.source)


def describe_counts(counts: dict[str, int]) -> str:
    """Format the non-zero counts of plural phrases, as in `1 row with no author, 3 rows with no time`."""
    phrases = []
    for phrase, count in counts.items():
        if count == 1:
            phrases.append("1 " + re.sub(r"\b(row|text|author|user)s\b", r"\1", phrase, count=1))
        elif count:
            phrases.append(f"{count:,} {phrase}")
    return ", ".join(phrases)


def _fill_down_authors(table: pd.DataFrame, fill_down: bool | None) -> pd.DataFrame:
    """Fill blank authors from above. Pivot tables, and merged cells saved as CSV, name an author only once."""
    cells = table["author"]
    if fill_down is False or (cells.dtype == object and isinstance(cells.iloc[0], dict | list | np.ndarray)):
        return table
    if cells.dtype == object:
        is_blank = cells.isna() | pd.Series([isinstance(cell, str) and not cell for cell in cells], cells.index)
    else:
        is_blank = cells.isna() | (cells == "")
    if fill_down:
        return table.assign(author=cells.mask(is_blank).ffill())
    if is_blank.mean() >= 0.5 and not is_blank.iloc[0]:
        names = cells[~is_blank].astype(str)
        has_no_repeats = len(names) > 1 and not (names == names.shift()).any()
        if has_no_repeats and is_blank.shift(-1)[~is_blank].mean() > 0.7:
            raise UserError("most authors are blank, and may mean the one above; set dataset.fill_down=true or false")
    return table


def _convert_columns(table: pd.DataFrame, schema: TableSchema, needs: Collection[str]) -> pd.DataFrame:
    """Convert every column but the authors to its type in `Corpus.rows`."""
    converters: dict[str, Callable[[pd.Series], object]] = {
        "text": as_texts,
        "id": as_strings,
        "vector": lambda cells: cells,
        "rating": lambda cells: parse_numbers(cells, DECIMAL_MARKS[schema.decimal]),
        "item": lambda cells: as_ids(cells, schema.whole_ids),
        "same": as_flags,
    }
    months_per_period = MONTHS_PER_PERIOD[schema.period]
    date_options = DateOptions(months_per_period, schema.day_first, schema.date_format, schema.date_language)
    rows = pd.DataFrame({"row": np.arange(len(table), dtype=np.int32)})
    for role in table.columns.drop(["author", AUTHOR_ID], errors="ignore"):
        try:
            if role == "time":
                rows["period"], rows["timestamp"] = parse_times(table[role], date_options)
            else:
                rows[role] = converters.get(role, as_categories)(table[role])
        except UserError as error:
            if role in needs or schema.columns.get(role):
                raise
            logger.warning("Not using the %s column: %s.", role, error)
    return rows


def _impute_missing_times(corpus: Corpus) -> None:
    """Give each undated row its first author's earliest time, or else the median time, in place.

    An undated row then never counts as its author's most recent one. A column without any time is removed.
    """
    rows = corpus.rows
    if "period" not in rows or not (is_undated := rows["period"].to_numpy() == UNDATED).any():
        return
    if is_undated.all():
        logger.warning("Not using the time column: it is blank.")
        del rows["period"], rows["timestamp"]
        return
    first_authors = corpus.first_authors
    dated_rows = np.flatnonzero(~is_undated)
    dated_rows = dated_rows[np.argsort(rows["timestamp"].to_numpy()[dated_rows], kind="stable")]
    earliest_rows = np.full(len(corpus.authors) + 1, dated_rows[len(dated_rows) // 2])
    dated_authors, first_positions = np.unique(first_authors[dated_rows], return_index=True)
    earliest_rows[dated_authors] = dated_rows[first_positions]
    source_rows = np.where(is_undated, earliest_rows[first_authors], np.arange(len(rows)))
    for name in ("period", "timestamp"):
        rows[name] = rows[name].to_numpy()[source_rows]
    logger.warning("Rows with no time, which take their author's earliest: %s.", f"{is_undated.sum():,}")
