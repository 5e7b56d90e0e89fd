"""Parse numbers as spreadsheets format them: either decimal mark, digit grouping, currency and percent signs."""

import numpy as np
import pandas as pd

from authorlab.io.cells import as_categories, is_missing, reject_cells
from authorlab.utils.errors import UserError

# Regular expressions and their replacements, applied in order.
NUMBER_REWRITES = {
    "[−–]": "-",
    r"^\((.*)\)$": r"-\1",  # accounting notation for a negative number
    r"(?i)^(-?)\p{Sc} ?|[ \x{a0}\x{202f}]?(\p{Sc}|%|stars?)$": r"\1",
    r"[ '’\x{a0}\x{202f}](\d{3})\b": r"\1",
}
AMBIGUOUS_PATTERN = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is 1234 or 1.234


def parse_numbers(cells: pd.Series, decimal_mark: str | None = None) -> np.ndarray:
    """Convert cells to float32, with NaN for missing values.

    Args:
        cells: Numbers or their string forms.
        decimal_mark: "." or ",". None infers it from the column, and raises a UserError if it is ambiguous.
    """
    column = as_categories(cells)
    strings = pd.Series(column.categories)
    digits = strings.str.normalize("NFKC")
    if digits.str.contains(r"[^\d.,-]").any():
        for pattern, replacement in NUMBER_REWRITES.items():
            digits = digits.str.replace(pattern, replacement, regex=True)
    decimal_mark = "." if _is_numeric(cells) else decimal_mark or _infer_decimal_mark(digits)
    if decimal_mark:
        group_mark = "," if decimal_mark == "." else "."
        grouped_pattern = rf"[+-]?[1-9]\d{{0,2}}(\{group_mark}\d\d)*(\{group_mark}\d{{3}})+(\{decimal_mark}\d*)?"
        digits = digits.mask(digits.str.fullmatch(grouped_pattern), digits.str.replace(group_mark, ""))
    numbers = pd.to_numeric(digits.str.replace(",", "."), errors="coerce").to_numpy(float)
    numbers = np.where(strings.str.endswith("%"), numbers / 100, numbers).astype(np.float32)
    is_invalid = ~np.isfinite(numbers) & ~is_missing(strings).to_numpy()
    reject_cells(column, is_invalid, "is not a number; correct the rating or leave it blank")
    return numbers[column.codes]


def _is_numeric(cells: pd.Series) -> bool:
    """Return whether the file format stored the cells as numbers instead of strings."""
    if cells.dtype == object:
        return not any(type(cell) is str and cell for cell in cells)
    return cells.dtype.kind in "fiu"


def _infer_decimal_mark(digits: pd.Series) -> str | None:
    """Return "." or ",", or None if no value depends on the choice."""
    is_ambiguous = digits.str.fullmatch(AMBIGUOUS_PATTERN)
    unambiguous = digits[~is_ambiguous]
    implies_point = unambiguous.str.fullmatch(r"[^.]*\.\d*|[^.]*,\d+,\d+").any()
    implies_comma = unambiguous.str.fullmatch(r"[^,]*,\d*|[^,]*\.\d+\.\d+").any()
    if implies_point != implies_comma:
        return "." if implies_point else ","
    if not is_ambiguous.any():
        return None
    has_hundreds = unambiguous.str.fullmatch(r"[+-]?\d{3}").any()
    has_commas = digits[is_ambiguous].str.contains(",").any()
    if not implies_point and has_commas == has_hundreds:  # 1.234 beside 2, or 1,234 beside 567
        return "."
    example = digits[is_ambiguous].iloc[0]
    raise UserError(f"{example!r} could have a decimal or a thousands mark; set dataset.decimal to point or comma")
