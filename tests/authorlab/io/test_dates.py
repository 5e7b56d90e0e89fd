"""Month names, UTC offsets and missing values in time columns."""

from datetime import datetime

import pandas as pd
import pytest

from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.utils.errors import UserError
from tests.files import load_contents


def load_times(cells, **parameters):
    contents = pd.DataFrame({"author": "a", "time": cells}).to_csv(index=False)
    return load_contents(contents, needs=("time",), **parameters).rows


def parse_days(cells, **parameters):
    return pd.to_datetime(load_times(cells, **parameters)["timestamp"], unit="s").dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    "expected",
    [
        {"3 gen 2020": "2020-01-03", "3 set 2020": "2020-09-03", "25 set 2020": "2020-09-25"},
        {"3 fev. 2020": "2020-02-03", "7 de set. de 2020": "2020-09-07"},
        {"3 sty 2020": "2020-01-03", "3 paź 2020": "2020-10-03", "3 listopada 2020": "2020-11-03"},
        {"3. rujna 2020.": "2020-09-03", "3. listopada 2020.": "2020-10-03"},
        {"3 Ocak 2020": "2020-01-03", "11 Mart 2020": "2020-03-11"},
        {"martes, 4 de agosto de 2020": "2020-08-04", "3 ago 2020": "2020-08-03", "3 mar 2020": "2020-03-03"},
        {"3 de març 2020": "2020-03-03"},
        {"2020. március 4.": "2020-03-04", "2020. október 11.": "2020-10-11"},
        {"5 января 2020 г.": "2020-01-05", "31.01.2020 г.": "2020-01-31"},
    ],
)
def test_month_names_use_one_language_per_column(expected):
    assert parse_days(list(expected)) == list(expected.values())


def test_a_month_name_of_two_languages_requires_date_language():
    with pytest.raises(UserError, match=r"dataset\.date_language to pl .* or hr"):
        parse_days(["3 listopada 2020"])
    assert parse_days(["3 listopada 2020"], date_language="pl") == ["2020-11-03"]
    assert parse_days(["3 listopada 2020"], date_language="hr") == ["2020-10-03"]


def test_an_invalid_date_names_the_parameters():
    with pytest.raises(UserError, match=r"dataset\.date_format or dataset\.date_language"):
        parse_days(["2020-01-03", "2020|01|04"])


@pytest.mark.parametrize(
    ("cell", "date_format"),
    [
        ("2023-12-31T23:30:15-05:00", None),
        ("2023-12-31T23:30:15-05:00", "%Y-%m-%dT%H:%M:%S%z"),
        ("2023-12-31 23:30:15 America/New_York", "%Y-%m-%d %H:%M:%S %Z"),
        ("20231231T233015-0500", None),
        ("31/Dec/2023:23:30:15 -0500", None),
        ("Sun Dec 31 23:30:15 -0500 2023", None),
        ("31 dicembre 2023, 23:30:15 GMT-5", None),
        ("12/31/2023 11:30:15 PM -05", None),
    ],
)
def test_a_time_keeps_its_offset(cell, date_format):
    rows = load_times([cell], date_format=date_format)
    assert format_periods(rows["period"].to_numpy(), "month") == ["2023-12"]
    assert rows["timestamp"].item() == datetime.fromisoformat("2024-01-01T04:30:15Z").timestamp()


def test_a_blank_time_takes_its_authors_earliest_unless_a_filter_uses_time():
    contents = "user,item,year\na,1,2003\na,2,\na,3,2002\nb,1,2000\nc,1,\n"
    rows = load_contents(contents, needs=("item",), period="year").rows
    assert rows["period"].tolist() == rows["timestamp"].tolist() == [2003, 2002, 2002, 2000, 2002]
    assert load_contents(contents, period="year", start=2001).rows["row"].tolist() == [0, 2]
