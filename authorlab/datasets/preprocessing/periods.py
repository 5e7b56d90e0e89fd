"""Convert times to period indices, in which consecutive periods differ by one, and format those indices."""

from typing import Literal

import numpy as np
import pandas as pd

from authorlab.io.cells import as_categories, is_missing, reject_cells
from authorlab.io.dates import DateOptions, parse_dates, to_months
from authorlab.io.month_names import expand_two_digit_year
from authorlab.utils.errors import UserError

Period = Literal["year", "quarter", "month"]
MONTHS_PER_PERIOD = {"year": 12, "quarter": 3, "month": 1}
UNDATED = np.iinfo(np.int32).min  # the period index of a missing time


def parse_times(cells: pd.Series, options: DateOptions) -> tuple[np.ndarray, np.ndarray]:
    """Parse a column of years, time steps, dates or times.

    Returns:
        Each row's int32 period index, in the row's own time zone, and its timestamp. A timestamp is in seconds since
        1970 UTC, or is the number itself if the column has only years or steps. A blank cell gives UNDATED and NaN.
    """
    if cells.dtype.kind == "M":
        times = pd.DatetimeIndex(cells)
        months = pd.Series(times.year * 12.0 + times.month - 1)
        timestamps = pd.Series(times.as_unit("us").asi8 / 1e6).where(months.notna())
        codes = np.arange(len(cells))
    else:
        column = as_categories(cells)
        months, timestamps = _parse_categories(column, options)
        codes = column.codes
    periods = (months // options.precision_months).fillna(UNDATED).to_numpy(np.int32)
    return periods[codes], timestamps.to_numpy(float)[codes]


def format_periods(periods: np.ndarray, period: str) -> list[str]:
    """Format period indices as `2024`, `2024-Q1` or `2024-01`, for `period` "year", "quarter" or "month"."""
    years, offsets = np.divmod(periods, 12 // MONTHS_PER_PERIOD[period])
    template = {"year": "{}", "quarter": "{}-Q{}", "month": "{}-{:02}"}[period]
    return [template.format(year, offset + 1) for year, offset in zip(years.tolist(), offsets.tolist())]


def parse_period_bound(date: object, period: str, parameter: str, side: Literal["start", "end"]) -> int:
    """Return the index of the period that starts or ends with `date`.

    Args:
        date: A year, a month or a day, such as 2024, "2024-03" or "2024-03-31".
        period: "year", "quarter" or "month".
        parameter: The name of the parameter that has the value `date`, for error messages.
        side: Which end of `date` must coincide with the same end of a period.
    """
    if period == "year" and str(date).isdigit():
        return int(str(date))
    try:
        interval = pd.Period(str(date))
    except ValueError:
        raise UserError(f"{parameter}={date} is not a date; write it as 2024, 2024-03 or 2024-03-31") from None
    boundary = interval.start_time if side == "start" else interval.end_time + pd.Timedelta(hours=1)
    index, remainder = divmod(boundary.year * 12 + boundary.month - 1, MONTHS_PER_PERIOD[period])
    if boundary.day != 1 or remainder:
        raise UserError(f"{parameter}={date} is not the {side} of a {period}; change it, or set a finer dataset.period")
    return index if side == "start" else index - 1


def _parse_categories(column: pd.Categorical, options: DateOptions) -> tuple[pd.Series, pd.Series]:
    """Return the month index and the timestamp of each category."""
    strings = pd.Series(column.categories)
    is_year = strings.str.fullmatch(r"['’]?\d{1,4}(\.0+)?") & (not options.date_format)
    is_blank = is_missing(strings)
    if not (is_year | is_blank).all() or _has_calendar_years(strings[is_year]):
        is_blank |= strings.isin(["0", "0000-00-00", "0000-00-00 00:00:00"])  # databases' values for no date
    is_year &= ~is_blank
    if options.precision_months < 12:
        reject_cells(column, is_year, "is a year, so it has no quarter or month; set dataset.period=year")

    seconds = parse_dates(strings[~is_year & ~is_blank], options).reindex(strings.index)
    months = to_months(seconds["local"])
    timestamps = seconds["utc"].copy()
    years = _parse_years(strings[is_year])
    months[is_year] = years * 12
    year_starts = (years.to_numpy() - 1970).astype("datetime64[Y]").astype("datetime64[s]").astype(float)
    timestamps[is_year] = years if timestamps.isna().all() else year_starts
    if options.date_format:
        reason = f"does not match dataset.date_format={options.date_format}, in which month names are English"
    else:
        reason = "is not a date; write it as 2024-01-31, or set dataset.date_format or dataset.date_language"
    reject_cells(column, months.isna() & ~is_blank, reason)
    return months, timestamps


def _has_calendar_years(strings: pd.Series) -> bool:
    """Return whether the numbers are years. Time steps that reach four digits would also pass through three."""
    return bool(strings.str.match(r"\d{4}").any() and not strings.str.match(r"\d{3}\b|1[0-4]\d\d").any())


def _parse_years(strings: pd.Series) -> pd.Series:
    """Parse years or time steps. 98, 99, 00 are years around 2000, whereas 0, 1, 2 and 01 to 52 are steps."""
    years = strings.str.lstrip("'’").astype(float).astype(int)
    short_years = years[years < 100]
    if short_years.empty:
        return years
    expanded_years = expand_two_digit_year(short_years)
    is_explicit = strings.str.match(r"['’]").any() or _has_calendar_years(strings)
    has_gap = np.diff(np.sort(short_years), prepend=short_years.min()).max() > 30
    may_wrap = (has_gap or strings.str.match(r"0\d").any()) and len(short_years) == len(years)
    if is_explicit or (may_wrap and np.ptp(expanded_years) < np.ptp(short_years)):
        years[short_years.index] = expanded_years
    return years
