"""Parse dates with month names through dateparser, in one language per column.

dateparser's own language detection works value by value, and reads Italian `3 set 2020` as March in a language where
`set` is a weekday. Here a language qualifies only if it has a month name in every value.
"""

import re
import unicodedata
from collections import defaultdict
from datetime import date
from functools import cache

import pandas as pd
lazy from dateparser.data import language_order
lazy from dateparser.date import DateDataParser
lazy from dateparser.languages.loader import default_loader

from authorlab.utils.errors import UserError

MONTH_KEYS = "january february march april may june july august september october november december"
PARSER_SETTINGS = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"], "PREFER_DAY_OF_MONTH": "first"}
# Matches 01-Apr-68 and Mar-21, but not March 21.
TWO_DIGIT_YEAR = re.compile(r"^(\D*\d\d?\D+|[^\W\d]+\.?(?:[/-]| ?['’]))(\d\d)$")
# dateparser orders its languages by usage. The rarer ones are tried only if none of these fits.
COMMON_LANGUAGE_COUNT = 50


def expand_two_digit_year[Year: (int, pd.Series)](year: Year) -> Year:
    """Return the latest year that ends in these two digits and is no later than next year."""
    return year + 2000 - 100 * (year + 2000 > date.today().year + 1)


def parse_month_name_dates(strings: list[str], language: str | None, precision_months: int) -> list[date | None]:
    """Parse dates such as `3 set 2020`.

    Args:
        strings: The distinct values of a column, without times of day.
        language: The language code. None selects a language that fits all values, or failing that, one per value.
        precision_months: The period length. Languages that agree on every period are not in conflict.

    Returns:
        The date of each string, or None if it is not a date.

    Raises:
        UserError: If two languages fit, and give different periods.
    """
    strings = [TWO_DIGIT_YEAR.sub(_expand_matched_year, string) for string in strings]
    if language is not None:
        if language not in language_order:
            raise UserError(f"dataset.date_language={language} is not supported; use an ISO 639-1 code such as pl")
        return [_parse_date(string, language) for string in strings]
    if dates := _parse_in_one_language(strings, precision_months):
        return list(dates)
    results: list[date | None] = []
    for string in strings:
        dates = _parse_in_one_language([string], precision_months)
        if not dates:  # the column is rejected, and trying every language on the other values would be slow
            return results + [None] * (len(strings) - len(results))
        results += dates
    return results


def _expand_matched_year(match: re.Match[str]) -> str:
    return f"{match[1].rstrip("'’")} {expand_two_digit_year(int(match[2]))}"


def _parse_in_one_language(strings: list[str], precision_months: int) -> list[date]:
    """Return the dates in a language that parses every string, or an empty list if there is no such language."""
    for languages in (["en"], language_order[1:COMMON_LANGUAGE_COUNT], language_order[COMMON_LANGUAGE_COUNT:]):
        languages_by_months = defaultdict(list)
        for language in languages:
            if all(_find_months(string, language) for string in strings):
                languages_by_months[tuple(_find_months(string, language) for string in strings)].append(language)
        candidates = {}
        for equivalent_languages in languages_by_months.values():
            for language in equivalent_languages:
                if dates := _parse_all(strings, language):
                    candidates[language] = dates
                    break
        if candidates:
            _check_agreement(candidates, strings, precision_months)
            return next(iter(candidates.values()))
    return []


def _check_agreement(dates_by_language: dict[str, list[date]], strings: list[str], precision_months: int) -> None:
    for string, *dates in zip(strings, *dates_by_language.values()):
        if len({(day.year * 12 + day.month - 1) // precision_months for day in dates}) > 1:
            choices = " or ".join(f"{language} ({day})" for language, day in zip(dates_by_language, dates))
            raise UserError(f"the month in {string!r} depends on the language; set dataset.date_language to {choices}")


def _parse_all(strings: list[str], language: str) -> list[date]:
    """Return the dates, or an empty list as soon as one string fails to parse."""
    dates = []
    for string in strings:
        parsed = _parse_date(string, language)
        if parsed is None:
            return []
        dates.append(parsed)
    return dates


def _parse_date(string: str, language: str) -> date | None:
    """Return the date if `string` has a four-digit year and contains the parsed day and month."""
    if not re.search(r"\d{4}", string):
        return None
    parsed = _get_parser(language).get_date_data(string).date_obj
    if parsed is None or parsed.month not in _find_months(string, language):
        return None
    # In the wrong language, dateparser can take the day for an hour, and substitute today's.
    numbers = {int(number) for number in re.findall(r"(?<!\d)\d\d?(?!\d)", string)}
    return parsed.date() if parsed.day in numbers or (parsed.day == 1 and numbers <= {parsed.month}) else None


@cache
def _get_parser(language: str) -> DateDataParser:
    return DateDataParser(languages=[language], settings=PARSER_SETTINGS)


def _find_months(string: str, language: str) -> frozenset[int]:
    """Return the numbers of the months whose names in `language` occur in `string`."""
    pattern, month_by_name = _get_month_names(language)
    return frozenset(month_by_name[name] for name in pattern.findall(_fold_case_and_accents(string)))


@cache
def _get_month_names(language: str) -> tuple[re.Pattern[str], dict[str, int]]:
    """Return a pattern that matches the month names of `language` as words, and the month number of each name."""
    vocabulary = default_loader.get_locale(language).info
    month_by_name = {
        _fold_case_and_accents(name): month
        for month, key in enumerate(MONTH_KEYS.split(), 1)
        for name in vocabulary[key]
        if not name.isdigit()
    }
    alternatives = "|".join(map(re.escape, sorted(month_by_name, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W\d])(?:{alternatives})(?![^\W\d])"), month_by_name


def _fold_case_and_accents(string: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", string.lower()))
