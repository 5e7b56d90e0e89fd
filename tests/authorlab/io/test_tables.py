"""A variant of a table gives the same corpus as the clean file, or an error that names the cause."""

import csv
import unicodedata

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from authorlab.datasets.load import load_corpus
from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.encoders.precomputed import Precomputed
from authorlab.io.formats import delimited
from authorlab.io.text import log_detected_encoding
from authorlab.runs.planning import plan_jobs
from authorlab.utils.errors import UserError
from tests.files import CLEAN_CSV, CLEAN_TABLE, get_author_text_pairs, load_contents, load_table
from tests.synthetic import make_corpus


def test_the_clean_file_is_read_as_written():
    data = load_contents(CLEAN_CSV)
    assert data.authors.tolist() == ["007", "NA", "Smith, J.", "Zoë", "null"]
    assert data.rows["text"].tolist() == CLEAN_TABLE["text"].tolist()
    assert data.rows["rating"].tolist() == CLEAN_TABLE["rating"].tolist()
    assert format_periods(data.rows["period"].to_numpy(), "month") == ["2020-01", "2021-02", "2021-12", "2022-06"]


def format_dates(date_format):
    return CLEAN_TABLE.assign(time=pd.to_datetime(CLEAN_TABLE["time"]).dt.strftime(date_format)).to_csv(index=False)


CSV_VARIANTS = {
    "semicolons and decimal commas": CLEAN_TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN_TABLE.to_csv(index=False, sep="\t"),
    "all quoted": CLEAN_TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "an index column": CLEAN_TABLE.to_csv(),
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "utf-16": CLEAN_CSV.encode("utf-16"),
    "windows-1252": CLEAN_CSV.encode("cp1252"),
    "a space before each field": "author, time, rating, text\n"
    + "".join(", ".join('"' + str(cell).replace('"', '""') + '"' for cell in row) + "\n" for row in CLEAN_TABLE.values),
    "a total": CLEAN_CSV + "Total,,10.5,\n",
    "crlf": CLEAN_CSV.replace("\n", "\r\n"),
    "title": "Posts by author, 2022\n\n" + CLEAN_CSV,
    "empty rows": CLEAN_CSV.replace("\nNA", "\n\n,,,\nNA") + ",,,\n\n",
    "upper-case headers": CLEAN_CSV.replace("author,time,rating,text", "Author , TIME,Rating, Text"),
    "other headers": CLEAN_CSV.replace("author,time,rating,text", "userId,date,stars,Review Text"),
    "decomposed": unicodedata.normalize("NFD", CLEAN_CSV),
    "author lists": CLEAN_TABLE.assign(author=CLEAN_TABLE["author"].str.split("; ")).to_csv(index=False),
    "day first": format_dates("%d/%m/%Y"),
    "month first": format_dates("%m/%d/%y"),
    "dotted dates": format_dates("%d.%m.%Y 14:30"),
    "month names": format_dates("%B %d, %Y"),
    "short month names": format_dates("%d-%b-%y"),
    "compact dates": format_dates("%Y%m%d"),
    "iso with a zone": format_dates("%Y-%m-%dT10:00:00+02:00"),
    "weekdays": format_dates("%a %d/%m/%Y"),
    "time first": format_dates("%H:%M %d. %m. %Y"),
    "compact times": format_dates("%Y%m%d%H%M%S"),
    "chinese dates": format_dates("%Y年%m月%d日"),
    "named zones": format_dates("%Y-%m-%d 10:00:00 EST"),
    "spreadsheet days": CLEAN_TABLE.assign(time=[43861, 44230, 44555.5, 44713]).to_csv(index=False),
    "date and time apart": CLEAN_TABLE.assign(date=CLEAN_TABLE["time"], time="10:30").to_csv(index=False),
    "mixed unix units": CLEAN_TABLE.assign(time=[1580428800, 1612310400000, 1640390400, 1654041600000]).to_csv(
        index=False
    ),
    "a repeated header": CLEAN_CSV.replace("\n007", "\nauthor,time,rating,text\n007"),
    "invisible marks": CLEAN_CSV.replace("Smith, J.", "Smith,\xa0J.\u200e"),
    "numpy lists": CLEAN_TABLE.assign(author=["['NA']", "['Zoë' 'null']", "['Smith, J.' '']", "007"]).to_csv(
        index=False
    ),
    "unix seconds": CLEAN_TABLE.assign(time=[int(pd.Timestamp(t).timestamp()) for t in CLEAN_TABLE["time"]]).to_csv(
        index=False
    ),
    "unix milliseconds": CLEAN_TABLE.assign(time=[pd.Timestamp(t).value // 10**6 for t in CLEAN_TABLE["time"]]).to_csv(
        index=False
    ),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_give_the_clean_checksum(variant):
    assert load_contents(CSV_VARIANTS[variant]).source.checksum == load_contents(CLEAN_CSV).source.checksum


PROSE = {
    "cp1251": ("Чехов", "Вишнёвый сад продали, и доктор уехал на дачу пить чай."),
    "koi8-r": ("Толстой", "Все счастливые семьи похожи друг на друга, каждая несчастна по-своему."),
    "cp1250": ("Dvořák", "Příliš žluťoučký kůň úpěl ďábelské ódy, když přišel večer."),
    "cp1253": ("Καβάφης", "Σα βγεις στον πηγαιμό για την Ιθάκη, να εύχεσαι να είναι μακρύς ο δρόμος."),
    "cp1252": ("Müller", "Über den Wolken muß die Freiheit wohl grenzenlos sein – schön wär’s."),
    "gbk": ("鲁迅", "其实地上本没有路，走的人多了，也便成了路。"),
    "shift_jis": ("夏目漱石", "吾輩は猫である。名前はまだ無い。どこで生れたか見当がつかぬ。"),
    "utf-16-le": ("Ann", "There is no mark at the start of this file."),
    "utf-32": ("Zoë", "Four bytes to a letter."),
}


@pytest.mark.parametrize("encoding", PROSE)
def test_an_encoding_is_detected_and_logged(encoding, caplog):
    log_detected_encoding.cache_clear()
    data = load_contents(("author;text\n" + ";".join(PROSE[encoding])).encode(encoding))
    assert get_author_text_pairs(data) == [PROSE[encoding]]
    assert ("looks like" in caplog.text) == (not encoding.startswith("utf"))


def test_an_invalid_byte_in_utf8_is_reported():
    with pytest.raises(UserError, match="line 3 is not UTF-8"):
        load_contents("author,text\nЧехов,Вишнёвый сад\n".encode() + b"Zo\xeb,x\n")
    assert "Чехов" in load_table("t.csv", needs=(), encoding="utf-8").authors


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8"])
def test_the_encoding_parameter_applies_only_to_non_unicode_files(saved_as):
    assert load_contents("author\nDvořák\n".encode(saved_as), encoding="cp1250").authors[0] == "Dvořák"
    with pytest.raises(UserError, match="no encoding called czech"):
        load_table("t.csv", encoding="czech")


WRITERS = {
    "t.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "t.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.xz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "t.jsonl.bz2": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso"),
    "by column.json": lambda frame, path: frame.to_json(path, date_format="iso"),
    "by row.json": lambda frame, path: frame.to_json(path, orient="index", date_format="iso", indent=2),
    "split.json": lambda frame, path: frame.to_json(path, orient="split", date_format="iso"),
    "wrapped.json": lambda frame, path: frame.to_json(path, orient="table", date_format="iso"),
    "t.parquet": lambda frame, path: frame.assign(author=frame["author"].str.split("; ")).to_parquet(path),
    "my [2] données, v1.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats(name):
    WRITERS[name](CLEAN_TABLE.assign(time=pd.to_datetime(CLEAN_TABLE["time"])), name)
    assert load_table(name).source.checksum == load_contents(CLEAN_CSV).source.checksum


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,01/02/2020,1,x", "dataset.day_first"),
        ("a,2020-01-01,1,x\na,soon,1,x", "row 2: 'soon'"),
        ("a,2020,1,x", "dataset.period=year"),
        ("a,2020-01-01,good,x", "row 1: 'good' is not a number"),
        ("a,2020-01-01,1,x, y", "5 fields"),
        ('a,2020-01-01,1,"x\nb,2020-01-01,1,say "y"', "line 2"),
        ("", "no rows"),
    ],
)
def test_ambiguous_files_name_the_cause(rows, cause):
    with pytest.raises(UserError, match=cause):
        load_contents(f"author,time,rating,text\n{rows}\n", needs=("time", "rating"))


def test_unquoted_tabs_keep_their_quotation_marks():
    data = load_contents('author\ttext\na\t"Unclosed\nb\t"Hi" he said\n', "t.tsv")
    assert data.rows["text"].tolist() == ['"Unclosed', '"Hi" he said']
    data = load_contents('author\ttext\na\t"Unclosed\nb\tplain\nc\tfive feet 2"\n', "t.tsv")
    assert data.rows["text"].tolist() == ['"Unclosed', "plain", 'five feet 2"']


def test_unusable_rows_are_counted_and_reported(caplog):
    data = load_contents(CLEAN_CSV + ",2020-01-01,1,x\na,,1,x\na,2020-01-01,1,\n", needs=("time",))
    assert len(data) == 4
    assert "1 row with no author, 1 row with no time, 1 row with no text" in caplog.text


@pytest.mark.parametrize(
    ("cells", "month"),
    [
        ("12/31/2023 23:30 -05:00", "2023-12"),
        ("Sun Dec 31 2023 20:30:00 GMT-0500 (Eastern Standard Time)", "2023-12"),
        ("5/25/65", "1965-05"),
    ],
)
def test_dates_near_a_period_boundary(cells, month):
    data = make_corpus({"author": "a", "time": [cells]}, period="month")
    assert format_periods(data.rows["period"].to_numpy(), "month") == [month]


def test_missing_values_totals_and_titles_are_counted(caplog):
    rows = "ann,2020-01-01,i,NA,x\nbo,NULL,i,2,x\nbo,0,i,2,x\nTotal,2020-01-01,,290,x\ncy,2020-01-01,i,3,x\n"
    data = load_contents("Report\n\nuser,date,movieId,stars,text\n" + rows, needs=("time", "item", "rating"))
    assert data.authors.tolist() == ["ann", "cy"] and data.rows["rating"].isna().tolist() == [True, False]
    messages = caplog.text
    assert "above the table: 1" in messages and "2 rows with no time, 1 row with a rating and no item" in messages


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ({"name": "John", "screen_name": "john1"}, ["john1"]),
        ([{"given": "A.", "family": "Lee"}, {"name": "Bo"}], ["A. Lee", "Bo"]),
    ],
)
def test_authors_as_objects(cell, names):
    assert make_corpus({"author": [cell]}).authors.tolist() == names


@pytest.mark.parametrize("separator", [" and ", ",", "\\,", "','"])
def test_a_separator_is_taken_as_typed(separator):
    expected_separator = separator.strip("\\'")
    pd.DataFrame({"author": [f"Sandra Lee{expected_separator}Alexander Wu"]}).to_csv("${t}.csv", index=False)
    (job,) = plan_jobs(["dataset.path=${t}.csv", f"dataset.author_separator={separator}"], sweep=True)
    assert load_corpus(job.config["dataset"]).authors.tolist() == ["Alexander Wu", "Sandra Lee"]


@pytest.mark.parametrize("cell", ["[0.5, 1.25]", "0.5,1.25", "0,5 1,25", "0,5;1,25", "[0.5\n 1.25]"])
def test_vectors_in_a_cell(cell):
    assert Precomputed(None).prepare(make_corpus({"author": "a", "vector": [cell]}), "cpu").tolist() == [[0.5, 1.25]]


def test_a_row_past_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1 << 20)
    with pytest.raises(UserError, match="longer than 1 MB"):
        load_contents("author,text\n" + ("a," + "word " * 10**6 + "\n") * 2)


def test_a_text_of_a_million_words():
    assert len(load_contents("author,text\na," + "word " * 10**6 + "\n").rows["text"][0]) == 5 * 10**6 - 1


words = st.text(st.sampled_from("ab,;\"\t\n' Яع字"), min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(words, words), min_size=1), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]))
def test_csv_round_trip(rows, separator, encoding):
    cells = "".join(cell for row in rows for cell in row)
    assume(separator != "\t" or not cells.count("\t") == cells.count("\n") > 0)  # else it may be an unquoted file
    pd.DataFrame(rows, columns=["author", "text"]).to_csv("t.csv", sep=separator, encoding=encoding, index=False)
    data = load_table("t.csv", needs=(), author_separator=None)
    assert list(zip(data.authors[data.link_authors], data.rows["text"])) == rows


def test_filters():
    rows = [("a", 2000)] * 6 + [("b", 2000), ("b", 2001), ("b", 2002), ("c;a", 2001)]
    pd.DataFrame(rows, columns=["author", "time"]).to_csv("t.csv", index=False)

    def apply_filters(**parameters):
        data = load_table("t.csv", needs=(), period="year", **parameters)
        return "".join(data.authors), len(data)

    assert apply_filters(min_documents=2) == ("ab", 10)
    assert apply_filters(min_periods=3) == ("b", 3)
    assert apply_filters(top_authors=1) == ("a", 7)
    assert apply_filters(per_period=2) == ("abc", 6)
    assert apply_filters(start=2001, end="2001-12-31") == ("abc", 2)


def test_quarters_are_consecutive_across_years():
    data = make_corpus({"author": "a", "time": ["2020-12-31", "2021-01-01"]}, period="quarter")
    assert format_periods(data.rows["period"].to_numpy(), "quarter") == ["2020-Q4", "2021-Q1"]
    assert data.rows["period"].diff()[1] == 1
