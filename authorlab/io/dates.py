"""Parse date columns. Each value is split into a day, a time and a UTC offset, and each distinct day is parsed once."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from authorlab.io.month_names import expand_two_digit_year, parse_month_name_dates
from authorlab.utils.errors import UserError

SECONDS_PER_DAY = 86_400
SPREADSHEET_EPOCH_DAY = 25_569  # the serial day number of 1970-01-01
TIME_PATTERN = (
    r"(?i)^(?P<before>.*?)(?:T|\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?)?)?"
    r"(?: ?(?P<meridiem>[ap])\.?m\b\.?)?(?: ?(?:z|uhr|gmt|utc|(?-i:[A-Z]{1,3}[SDE]T))\b)?"
    r"(?: ?(?P<offset_sign>[+-])(?P<offset_hours>\d\d??):?(?P<offset_minutes>\d\d)?\b)?"
    r"(?: \(.*\)|\[.*\])?(?P<after>.*)$"
)
# Regular expressions and their replacements, applied in order, that reduce the spellings of a day to a few forms.
DAY_REWRITES = {
    r"^[\s,]+|(?:[\s,:-]| at| um| à)+$": "",
    r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일].*": r"\1-\2-\3",
    r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월]$": r"\1-\2",
    r"^(?:\pL+\.?,? )?(\d+[./-] ?\d+[./-] ?\d+)(?:\.?,?[ \pL]*\pL\.?)?$": r"\1",  # without a weekday or a zone name
    r"^(\d{4})[./] ?(\d\d?)[./] ?(\d\d?)\.?$": r"\1-\2-\3",
    r"^(\d\d?)[./-](\d{4})$": r"\2-\1",
    r"(?i)^(?:Q([1-4])|([1-4])Q)[ /'-]*(\d{4}|\d\d)$": r"\3Q\1\2",
    r"(?i)^(\d{4})[ /-]?Q([1-4])$": r"\1Q\2",
}
NUMERIC_DATE_PATTERN = r"^(?P<first>\d\d?)(?P<separator>[./-]) ?(?P<second>\d\d?)[./-] ?(?P<third>\d{4}|\d\d)\.?$"


@dataclass(frozen=True)
class DateOptions:
    """The parameters that resolve ambiguous dates.

    Attributes:
        precision_months: The period length. Interpretations that fall in the same period are not ambiguous.
        day_first: Whether 01/02/2024 is the first of February. None infers it from the column.
        date_format: A `strptime` format, which replaces all inference.
        language: The ISO 639-1 code of the language of month names. None infers it from the column.
    """

    precision_months: int
    day_first: bool | None = None
    date_format: str | None = None
    language: str | None = None


def parse_dates(strings: pd.Series, options: DateOptions) -> pd.DataFrame:
    """Parse a column of dates or times.

    Returns:
        Seconds since 1970 with the index of `strings`, as wall-clock time (`local`) and as UTC (`utc`). Both are NaN
        for a string that is not a date.
    """
    if options.date_format:
        return _parse_with_format(strings, options.date_format)
    is_number = strings.str.fullmatch(r"-?\d+([.,]\d+)?")
    epoch_seconds = _parse_epoch_numbers(strings[is_number])
    calendar_strings = pd.concat([strings[~is_number], strings[epoch_seconds.index[epoch_seconds.isna()]]])
    if calendar_strings.empty:
        return pd.DataFrame({"local": epoch_seconds, "utc": epoch_seconds})
    days, time_of_day, utc_offset = _split_time_of_day(calendar_strings)
    codes, distinct_days = pd.factorize(days)
    midnights = _parse_days(pd.Series(distinct_days), options).to_numpy()[codes]
    local = pd.Series(midnights + time_of_day, calendar_strings.index)
    return pd.DataFrame(
        {"local": epoch_seconds.combine_first(local), "utc": epoch_seconds.combine_first(local - utc_offset)}
    )


def to_months(seconds: pd.Series) -> pd.Series:
    """Convert seconds since 1970 to months since January of the year 0, keeping NaN."""
    months = seconds.fillna(0).to_numpy().astype("datetime64[s]").astype("datetime64[M]").astype(float) + 1970 * 12
    return pd.Series(months, seconds.index).where(seconds.notna())


def _to_seconds(times: pd.Series) -> pd.Series:
    return pd.Series(times.to_numpy("datetime64[s]").astype(float), times.index).where(times.notna())


def _parse_with_format(strings: pd.Series, date_format: str) -> pd.DataFrame:
    try:
        times = pd.to_datetime(strings, format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise UserError(f"dataset.date_format={date_format} is invalid: {error}") from error
    utc_offsets = pd.Series(0.0, strings.index)
    if "%z" in date_format.lower():  # a pandas column has one time zone, so offsets are read value by value
        is_parsed = times.notna()
        utc_offsets[is_parsed] = [_parse_utc_offset(string, date_format) for string in strings[is_parsed]]
    if "%y" in date_format:
        times = times.where(times.dt.year <= date.today().year + 1, times - pd.DateOffset(years=100))
    utc = _to_seconds(times)
    return pd.DataFrame({"local": utc + utc_offsets, "utc": utc})


def _parse_utc_offset(string: str, date_format: str) -> float:
    """Return the offset in seconds. Only pandas reads zone names and nanoseconds, but `strptime` is much faster."""
    try:
        offset = datetime.strptime(string, date_format).utcoffset()
    except ValueError:
        offset = pd.to_datetime(string, format=date_format).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _parse_epoch_numbers(strings: pd.Series) -> pd.Series:
    """Parse Unix times of any unit and spreadsheet serial days. Other numbers, such as 20240131, give NaN."""
    numbers = strings.str.replace(",", ".").astype("double[pyarrow]").astype(float)
    magnitudes = numbers.abs()
    is_compact_time = strings.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})")
    units_per_second = 1000.0 ** np.digitize(magnitudes, [1e11, 1e14, 1e17])
    unix_seconds = (numbers / units_per_second).where(magnitudes.between(1e8, 1e19) & ~is_compact_time)
    is_serial_day = numbers.between(20_000, 60_000) & ~strings.str.startswith("0")
    return unix_seconds.mask(is_serial_day, (numbers - SPREADSHEET_EPOCH_DAY) * SECONDS_PER_DAY)


def _split_time_of_day(strings: pd.Series) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    """Return the day strings, the seconds since midnight and the UTC offsets in seconds.

    Time zone abbreviations are ambiguous (CST, IST), so they count as an offset of zero.
    """
    strings = strings.str.replace("[\xa0\u202f]", " ", regex=True)
    strings = strings.str.replace(r"^(\d{8})T?(\d\d)(\d\d)(\d\d(?:\.\d+)?)?([Z+-].*)?$", r"\1 \2:\3:\4\5", regex=True)
    match = pc.extract_regex(pa.array(strings), TIME_PATTERN)

    def get_group(name: str) -> pd.Series:
        return pc.struct_field(match, name).to_pandas().astype("str")

    def parse_group(name: str) -> np.ndarray:
        codes, values = pd.factorize(get_group(name), use_na_sentinel=False)
        return np.nan_to_num(pd.to_numeric(values.str.replace(",", "."), errors="coerce").to_numpy(float))[codes]

    meridiem = get_group("meridiem").fillna("").str.lower()
    hours = parse_group("hour")
    hours = np.where(meridiem == "", hours, hours % 12 + 12 * (meridiem == "p"))
    time_of_day = hours * 3600 + parse_group("minute") * 60 + parse_group("second")
    offset_signs = np.where(get_group("offset_sign") == "-", -1, 1)
    utc_offsets = offset_signs * (parse_group("offset_hours") * 3600 + parse_group("offset_minutes") * 60)
    days = (get_group("before") + get_group("after")).set_axis(strings.index).fillna(strings)
    return days, time_of_day, utc_offsets


def _parse_days(strings: pd.Series, options: DateOptions) -> pd.Series:
    """Return the midnight of each day string in seconds since 1970, or NaN."""
    for pattern, replacement in DAY_REWRITES.items():
        strings = strings.str.replace(pattern, replacement, regex=True)
    strings = _expand_year_months(_expand_quarters(strings, options.precision_months))
    is_iso = strings.str.fullmatch(r"\d{4}[/-]\d\d?(-\d\d?)?|\d{8}")
    seconds = _to_seconds(pd.to_datetime(strings.where(is_iso), format="ISO8601", errors="coerce"))

    separated = strings.str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    fields = separated.str.extract(NUMERIC_DATE_PATTERN).dropna()
    if len(fields):
        seconds[fields.index] = _parse_numeric_days(fields, strings, options)

    named = strings[seconds.isna() & strings.str.contains(r"\pL") & strings.str.contains(r"\d")]
    if len(named):
        days = parse_month_name_dates(named.tolist(), options.language, options.precision_months)
        seconds[named.index] = _to_seconds(pd.Series(days, named.index, "datetime64[s]"))
    return seconds


def _expand_quarters(strings: pd.Series, precision_months: int) -> pd.Series:
    """Rewrite 2024Q2 as its first month, 2024-4."""
    quarters = strings.str.extract(r"^(?P<year>\d+)Q(?P<quarter>\d)$").dropna().astype(int)
    if len(quarters) and precision_months < 3:
        raise UserError(f"{strings[quarters.index[0]]!r} is a quarter, so it has no month; set dataset.period=quarter")
    years = quarters["year"].where(quarters["year"] > 99, expand_two_digit_year(quarters["year"]))
    strings[quarters.index] = years.astype(str) + "-" + (3 * quarters["quarter"] - 2).astype(str)
    return strings


def _expand_year_months(strings: pd.Series) -> pd.Series:
    """Rewrite 202401 as 2024-01, if every six-digit value is a valid year and month."""
    compact = strings[strings.str.fullmatch(r"\d{6}")]
    if compact.str.fullmatch(r"(1[6-9]|20)\d\d(0[1-9]|1[0-2])").all() and (compact < f"{date.today().year + 2}").all():
        strings[compact.index] = compact.str[:4] + "-" + compact.str[4:]
    return strings


def _parse_numeric_days(fields: pd.DataFrame, strings: pd.Series, options: DateOptions) -> pd.Series:
    """Parse dates such as 01/02/24 in the one field order under which the most values are valid."""
    first, second, third = (fields[name].astype(int) for name in ("first", "second", "third"))
    orders = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    if options.day_first is not None:
        order = "dmy" if options.day_first else "mdy"
        orders = {order: orders[order]}
    candidates = {order: _combine_fields(*year_month_day) for order, year_month_day in orders.items()}
    max_valid_count = max(seconds.count() for seconds in candidates.values())
    candidates = {order: seconds for order, seconds in candidates.items() if seconds.count() == max_valid_count}
    year_first = candidates.pop("ymd", None) if len(candidates) > 1 else None
    preferred, *alternatives = candidates.values()

    def find_conflict(alternative: pd.Series) -> str | None:
        precision = options.precision_months
        differs = (to_months(alternative) // precision - to_months(preferred) // precision).abs() > 0
        return strings[differs.idxmax()] if differs.any() else None

    # With slashes or dots the year is last, unless that interpretation scatters the dates over many years.
    separators = fields["separator"]
    year_may_be_first = (separators == "-").all() or third.nunique() >= 10
    is_year_first_plausible = year_first is not None and year_may_be_first and np.ptp(year_first) <= np.ptp(preferred)
    if is_year_first_plausible and (example := find_conflict(year_first)):
        date_format = ("" if example.isdigit() else separators.iloc[0]).join(["%y", "%m", "%d"])
        raise UserError(f"{example!r} could be year first; set dataset.date_format={date_format}, or dataset.day_first")
    is_dotted = (separators == ".").all()  # every locale that writes dots puts the day first
    if alternatives and not is_dotted and (example := find_conflict(alternatives[0])):
        raise UserError(f"{example!r} could be day first or month first; set dataset.day_first=true or false")
    return preferred


def _combine_fields(years: pd.Series, months: pd.Series, days: pd.Series) -> pd.Series:
    """Return seconds since 1970, or NaN where the fields are not a valid date."""
    years = years.where(years > 99, expand_two_digit_year(years))
    iso_dates = years.astype(str) + "-" + months.astype(str) + "-" + days.astype(str)
    return _to_seconds(pd.to_datetime(iso_dates, format="%Y-%m-%d", errors="coerce"))
