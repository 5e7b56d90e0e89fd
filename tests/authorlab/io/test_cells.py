"""Parsing of dates, numbers and ids in table cells."""

import pandas as pd
import pytest

from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.utils.errors import UserError
from tests.files import load_with_overrides, write
from tests.synthetic import make_corpus


@pytest.mark.parametrize(
    ("cells", "period", "names"),
    [
        (["98", "99", "00"], "year", ["1998", "1999", "2000"]),
        (["0", "1", "2"], "year", ["0", "1", "2"]),
        (["01-Apr-68", "25-Mar-21"], "year", ["1968", "2021"]),
        (["25. März 2021", "3 février 2021", "5 января 2020"], "month", ["2021-03", "2021-02", "2020-01"]),
        (["Mar-21", "Apr-21"], "month", ["2021-03", "2021-04"]),
        (["Q1 2021", "2021-Q2"], "quarter", ["2021-Q1", "2021-Q2"]),
        (["2021-01-01T00:30:00+01:00"], "year", ["2021"]),
        (pd.to_datetime(["2021-01-01"]).tz_localize("Europe/Berlin"), "year", ["2021"]),
    ],
)
def test_dates(cells, period, names):
    data = make_corpus({"author": "a", "time": cells}, period=period)
    assert format_periods(data.rows["period"].to_numpy(), period) == names


def test_an_ambiguous_field_order_requires_date_format():
    table = {"author": "a", "time": ["210325", "210401", "200105"]}
    with pytest.raises(UserError, match=r"dataset\.date_format"):
        make_corpus(table, columns={"time": "time"})
    assert make_corpus(table, date_format="%y%m%d").rows["period"].tolist() == [2021, 2021, 2020]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["3,5", "4"], [3.5, 4]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234", "567"], [1234, 567]),
        (["1 234 567", "1'234"], [1234567, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["3.333", "4"], [3.333, 4]),
        (["80%", "7,5 %"], [0.8, 0.075]),
        (["$4.50", "(2.00)", "−1", "3 €"], [4.5, -2, -1, 3]),
        (["1.5E+03", "4 stars"], [1500, 4]),
        ([1.234, 567], [1.234, 567]),
    ],
)
def test_numbers(cells, numbers):
    assert make_corpus({"author": "a", "rating": cells}).rows["rating"].tolist() == pytest.approx(numbers)


def test_an_ambiguous_decimal_mark_requires_the_decimal_parameter():
    table = {"author": "a", "rating": ["1,234", "2"]}
    with pytest.raises(UserError, match=r"dataset\.decimal"):
        make_corpus(table, columns={"rating": "rating"})
    assert make_corpus(table, decimal="point").rows["rating"][0] == 1234
    assert make_corpus(table, decimal="comma").rows["rating"][0] == pytest.approx(1.234)


def test_rounded_ids_are_rejected():
    with pytest.raises(UserError, match="rounded"):
        make_corpus({"author": ["1.23457E+17"]})


@pytest.mark.parametrize(
    ("row", "is_data"),
    [
        ("Total,4836,300", False),
        ("Average,1202,3.1", False),
        ("Grand Total,9999,3", False),
        ("u1,Subtotal,15", False),
        ("Yhteensä,4836,300", False),
        ("Total,1201,2", True),
        ("u1,Total Recall,4", True),
        ("u1,Total Recall,0.5", True),
        ("Total War,9999,3", True),
        ("Count,Dracula,3", True),
        ("u1 Total,,15", False),
        ("u1,1205,300", True),
    ],
)
def test_summary_rows_are_distinguished_from_users_and_items_with_such_names(row, is_data):
    rows = "".join(f"u{user},{1200 + item},{item + 1}\n" for user in range(20) for item in range(5))
    write({"t.csv": f"user,item,rating\n{rows}{row}\n"})
    assert len(load_with_overrides("t.csv", needs=("item", "rating"))) == 100 + is_data


def test_ids_saved_as_floats_are_read_as_integers():
    write({"a.csv": "user,item\n7.0,10.0\n12.0,9.0\n", "b.csv": "user,item\n7,10\n12,9\n"})
    assert load_with_overrides("a.csv").source.checksum == load_with_overrides("b.csv").source.checksum
