"""Convert table cells to strings, categories, ids and flags, processing each distinct value once."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from authorlab.utils.errors import UserError

STRING_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
SEQUENCE_TYPES = (list, tuple, np.ndarray)
# Characters that NFC normalization can change. Most texts have none, and skip the normalization.
DECOMPOSED_PATTERN = r"[\p{M}\x{1100}-\x{11ff}\x{2126}\x{212a}\x{212b}\x{f900}-\x{faff}]"
INVISIBLE_PATTERN = "[\u200b\u200e\u200f\u202a-\u202e\ufeff]"
# Values that mean "missing" in a column of numbers, dates or attributes. Names and texts keep them.
MISSING_VALUES = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "\\n", "?", "-"]
TRUE_VALUES = ["1", "1.0", "true", "t", "yes", "y", "same", "wahr", "vrai"]
FALSE_VALUES = ["0", "0.0", "false", "f", "no", "n", "different", "falsch", "faux"]
NAME_FIELDS = ("screen_name", "username", "login", "name", "family", "id")  # of an object, in order of preference
MAX_EXACT_FLOAT = 2.0**53  # larger integers collide in float64


def as_strings(cells: pd.Series) -> pd.Series:
    """Convert cells to stripped NFC strings with LF line endings. A missing cell becomes "", and 7.0 becomes "7"."""
    if not isinstance(cells.dtype, pd.StringDtype):
        formatted = [cell if type(cell) is str else format_cell(cell) for cell in cells.tolist()]
        cells = pd.Series(formatted, cells.index, object)
    try:
        strings = cells.astype(STRING_DTYPE).fillna("").str.strip()
    except UnicodeEncodeError:  # JSON can contain unpaired surrogates
        return as_strings(cells.str.encode("utf-8", "replace").str.decode("utf-8"))
    array = pa.array(strings)
    needs_nfc = ~np.asarray(pc.string_is_ascii(array))
    needs_nfc[needs_nfc] = np.asarray(pc.match_substring_regex(array.filter(needs_nfc), DECOMPOSED_PATTERN))
    if needs_nfc.any():
        strings[needs_nfc] = [unicodedata.normalize("NFC", text) for text in strings[needs_nfc]]
    if strings.str.contains("\r", regex=False).any():
        return strings.str.replace("\r\n", "\n")
    return strings


def as_names(cells: pd.Series) -> pd.Series:
    """Convert cells as `as_strings` does, also replacing no-break spaces and removing invisible characters."""
    return as_strings(cells).str.replace("\xa0", " ").str.replace(INVISIBLE_PATTERN, "", regex=True).str.strip()


def is_missing(strings: Any) -> Any:
    """Return a mask of the entries of a string Series or Index that denote a missing value, such as `NA`."""
    return strings.str.lower().isin(MISSING_VALUES)


def as_categories(cells: pd.Series) -> pd.Categorical:
    """Convert cells as `as_strings` does, to a Categorical with sorted categories."""
    codes, distinct_cells = pd.factorize(as_strings(cells) if cells.dtype == object else cells, use_na_sentinel=False)
    category_codes, categories = pd.factorize(as_strings(pd.Series(distinct_cells)), sort=True)
    return pd.Categorical.from_codes(category_codes.astype(np.int32)[codes], categories, validate=False)


def as_flags(cells: pd.Series) -> np.ndarray:
    """Convert boolean-like cells, such as `yes` or `0`, to float32 1 and 0, with NaN for missing values."""
    column = as_categories(cells)
    values = column.categories.str.lower()
    flags = np.select([values.isin(TRUE_VALUES), values.isin(FALSE_VALUES)], [1, 0], np.nan).astype(np.float32)
    is_invalid = np.isnan(flags) & ~is_missing(values)
    reject_cells(column, is_invalid, "is neither true nor false; correct it or leave it blank")
    return flags[column.codes]


def reject_cells(column: pd.Categorical, is_invalid: Any, reason: str) -> None:
    """Raise a UserError that names the first row with an invalid value, if there is one.

    Args:
        column: The cells.
        is_invalid: A mask over `column.categories`.
        reason: The end of the message, which follows the row number and the value.
    """
    if is_invalid.any():
        row = int(np.argmax(np.asarray(is_invalid)[column.codes]))
        raise UserError(f"data row {row + 1}: {column[row][:40]!r} {reason}")


def as_ids(cells: pd.Series, strip_decimal_zero: bool) -> pd.Categorical:
    """Convert cells to string ids, rejecting ids that floating-point rounding may have merged.

    Args:
        cells: The ids, of any type.
        strip_decimal_zero: Whether "12.0" becomes "12" in a column of integers. pandas writes an integer column in
            that form if it has a missing value.
    """
    column = as_categories(cells)
    categories = column.categories
    if strip_decimal_zero and categories.str.endswith(".0").any() and categories.str.fullmatch(r"(\d+(\.0)?)?").all():
        codes, categories = pd.factorize(categories.str.removesuffix(".0"), sort=True)
        column = pd.Categorical.from_codes(codes.astype(np.int32)[column.codes], categories)
    is_rounded = categories.str.fullmatch(r"\d[.,]\d{1,5}E\+\d\d|\d[.,]\d+[eE]\+(1[6-9]|[2-9]\d)")
    if (cells.dtype == object or cells.dtype.kind == "f") and categories.str.fullmatch(r"\d{16,}").any():
        large_floats = {cell for cell in cells.tolist() if isinstance(cell, float) and cell >= MAX_EXACT_FLOAT}
        is_rounded = is_rounded | categories.isin([format_cell(cell) for cell in large_floats])
    reject_cells(column, is_rounded, "is an id that was rounded to a floating-point number; save the column as text")
    return column


def format_cell(cell: Any) -> str:
    """Format one cell as a string: a list is joined by "; ", and an object gives its name or id field."""
    if isinstance(cell, SEQUENCE_TYPES):
        return "; ".join(map(format_cell, cell))
    if isinstance(cell, dict):
        return _format_object(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def _format_object(cell: dict[str, Any]) -> str:
    """Return the first non-blank field of NAME_FIELDS."""
    fields = [field for field in NAME_FIELDS if field in cell]
    if cell and not fields:
        raise UserError(f"a cell is an object with no name or id field, only {', '.join(cell)[:80]}; add one")
    for field in fields:
        if value := format_cell(cell[field]):
            return f"{cell.get('given') or ''} {value}" if field == "family" else value
    return ""
