"""Parse the author column into author names and a sparse authorship matrix."""

import ast
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from authorlab.core.corpus import build_authorship_matrix
from authorlab.datasets.preprocessing.author_ids import disambiguate_names, get_object_id
from authorlab.datasets.preprocessing.bylines import split_bylines, split_citation_names
from authorlab.io.cells import SEQUENCE_TYPES, as_ids, as_names, format_cell

logger = logging.getLogger(__name__)

# Names that are often placeholders, but can also be a user name or a deliberate label. They cause a warning only.
POSSIBLE_PLACEHOLDERS = ["unknown", "anon", "na", "nan", "none", "null", "deleted", "guest", "-", "?"]


@dataclass(frozen=True)
class AuthorOptions:
    """How the author column is parsed.

    Attributes:
        separator: The string between co-authors, or None.
        bylines: Whether a name such as `Ann Lee and Bo Chan` is a list. None infers it from the column.
        strip_decimal_zero: Whether "12.0" is "12" in a column of integers.
        placeholders: Names that denote no author, compared without case.
        known_authors: For prediction input, the fitted model's authors, whose names are never split or changed. None
            for training data, in which an ambiguous column is an error.
    """

    separator: str | None
    bylines: bool | None
    strip_decimal_zero: bool
    placeholders: Collection[str]
    known_authors: Collection[str] | None


def parse_authorship(cells: pd.Series, ids: pd.Series | None, options: AuthorOptions) -> tuple[pd.Index, csr_array]:
    """Parse an author column, processing each distinct cell once.

    Args:
        cells: One cell per row: a name, an object with a name, or a list of either.
        ids: The author ids in the same layout, if the table has such a column.
        options: How names are written.

    Returns:
        The sorted author names, and a boolean matrix of shape (rows, authors).
    """
    if ids is None and cells.dtype == object and any(map(_contains_object, cells)):
        ids = cells.map(lambda cell: list(map(get_object_id, _as_sequence(cell))))
    column = as_ids(_serialize_lists(cells), options.strip_decimal_zero)
    cell_codes = column.codes
    distinct_cells = pd.Series(column.categories)
    cell_ids = None
    if ids is not None:
        id_column = as_ids(_serialize_lists(ids), options.strip_decimal_zero)
        id_count = len(id_column.categories)
        cell_codes, pair_codes = pd.factorize(cell_codes.astype(np.int64) * id_count + id_column.codes)
        distinct_cells = pd.Series(column.categories[pair_codes // id_count])
        cell_ids = _split_cells(pd.Series(id_column.categories[pair_codes % id_count]), options.separator)

    names = _parse_names(distinct_cells, cell_ids, options)
    author_codes, authors = pd.factorize(names, sort=True)
    if names.index.equals(distinct_cells.index):  # one author per row, so the matrix needs no row lookup
        row_count = len(cell_codes)
        arrays = (
            np.ones(row_count, bool),
            author_codes.astype(np.int32)[cell_codes],
            np.arange(row_count + 1, dtype="i4"),
        )
        return authors, csr_array(arrays, (row_count, len(authors)))
    shape = (len(distinct_cells), len(authors))
    return authors, build_authorship_matrix(names.index.to_numpy(), author_codes, shape)[cell_codes]


def _parse_names(cells: pd.Series, cell_ids: pd.Series | None, options: AuthorOptions) -> pd.Series:
    """Return the non-blank author names, indexed by the position of their cell."""
    known_authors = set() if options.known_authors is None else set(options.known_authors)
    is_training = options.known_authors is None
    names = _split_cells(cells, options.separator)

    # Explicit lists and a custom separator already delimit the names.
    is_delimited = cells.str.startswith(("['", '["')).any() or options.separator != ";"
    if options.bylines or (options.bylines is None and not is_delimited):
        if cell_ids is not None:
            names = _split_by_id_count(names, cell_ids)
        names_by_byline = split_bylines(names.drop_duplicates(), options.bylines, known_authors, is_training)
        if names_by_byline:
            names = names.astype(object).map(lambda name: names_by_byline.get(name, name)).explode().astype("str")

    lowercase_names = names.str.lower()
    is_placeholder = lowercase_names.isin([name.lower() for name in options.placeholders])
    if is_placeholder.any():
        is_placeholder &= ~names.isin(known_authors)
    if is_training:
        _log_placeholders(names[is_placeholder], names[lowercase_names.isin(POSSIBLE_PLACEHOLDERS) & ~is_placeholder])
    names = names.mask(is_placeholder, "")
    if cell_ids is not None:
        names = disambiguate_names(names, cell_ids, known_authors)
    return names[names != ""]


def _log_placeholders(removed_names: pd.Series, suspect_names: pd.Series) -> None:
    if len(removed_names):
        logger.warning("Not authors, by dataset.placeholder_authors: %s.", ", ".join(removed_names.unique()))
    if len(suspect_names):
        logger.warning(
            "Read as authors: %s. Add any that is a placeholder to dataset.placeholder_authors.",
            ", ".join(map(repr, suspect_names.unique())),
        )


def _split_by_id_count(names: pd.Series, ids: pd.Series) -> pd.Series:
    """Split a comma-separated list of names wherever that gives one name per id, as in older Scopus exports."""
    id_counts = ids.groupby(level=0).size().reindex(names.index).to_numpy()
    is_candidate = (id_counts > 1) & ~names.index.duplicated(keep=False)
    if not is_candidate.any():
        return names
    entries: list[Any] = names.tolist()
    for position in np.flatnonzero(is_candidate):
        parts = split_citation_names(entries[position])
        if len(parts) == id_counts[position]:
            entries[position] = parts
    return pd.Series(entries, names.index, object).explode().astype("str")


def _as_sequence(cell: Any) -> Any:
    return cell if isinstance(cell, SEQUENCE_TYPES) else [cell]


def _contains_object(cell: Any) -> bool:
    """Return whether `cell` is a JSON object, or a list that has one."""
    return any(isinstance(entry, dict) for entry in _as_sequence(cell))


def _serialize_lists(cells: pd.Series) -> pd.Series:
    """Replace list cells with their Python literals, which are hashable."""
    if cells.dtype != object:
        return cells
    # Series.map would infer a dtype, and so convert integer ids beside a missing value to floats.
    literals = [repr(list(map(format_cell, cell))) if isinstance(cell, SEQUENCE_TYPES) else cell for cell in cells]
    return pd.Series(literals, cells.index, object)


def _split_cells(cells: pd.Series, separator: str | None) -> pd.Series:
    """Return the entries of each cell, in order, indexed by the cell's position. A trailing separator is ignored."""
    is_list = cells.str.startswith("[")
    list_entries = cells[is_list].astype(object).map(lambda cell: _parse_list(cell, separator)).explode()
    entries = cells[~is_list]
    if separator:
        parts = pc.split_pattern(pa.array(entries.str.removesuffix(separator)), separator)
        entries = pd.Series(pc.list_flatten(parts), entries.index[pc.list_parent_indices(parts).to_numpy()], "str")
    return as_names(pd.concat([entries, list_entries]) if len(list_entries) else entries)


def _parse_list(cell: str, separator: str | None) -> list[Any]:
    """Parse a Python, JSON or NumPy list literal. Any other bracketed cell, such as `[deleted]`, is split as text."""
    try:
        return list(ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", cell)))  # NumPy prints no commas
    except ValueError, SyntaxError, TypeError:
        return cell.split(separator) if separator else [cell]
