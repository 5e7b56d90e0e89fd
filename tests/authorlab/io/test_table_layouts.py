"""Tables that are nested, archived, or without a header."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pytest

from authorlab.io import archives
from authorlab.utils.errors import UserError
from tests.files import get_author_text_pairs, load_contents, load_with_overrides, write

POSTS = pd.DataFrame({"author": ["ann", "ann", "bob", "bob"], "text": ["a, b", "c", "d", "e"]})
ROWS = POSTS.to_dict("records")
NESTED = {
    "wrapped twice": {"status": "ok", "response": {"title": "All posts", "docs": ROWS}},
    "wrapped beside a message": {"message": "ok", "date": "2020-01-01", "results": ROWS},
    "under a known name": {"texts": ROWS},
    "a listing": {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": row} for row in ROWS]}},
    "pages": [{"data": ROWS[:3]}, {"data": ROWS[3:]}],
    "texts by author": {"ann": ["a, b", "c"], "bob": ["d", "e"]},
    "records by author": {"ann": [{"text": "a, b"}, {"text": "c"}], "bob": [{"text": "d"}, {"text": "e"}]},
    "authors with their posts": [
        {"user": name, "posts": [{"body": text} for text in author_texts]}
        for name, author_texts in POSTS.groupby("author")["text"]
    ],
    "authors with their texts": [
        {"user": name, "texts": list(author_texts)} for name, author_texts in POSTS.groupby("author")["text"]
    ],
    "fields in objects": [
        {"meta": {"author": row["author"]}, "review": {"name": "x", "text": row["text"]}} for row in ROWS
    ],
    "rendered": [{"author": row["author"], "content": {"rendered": row["text"]}} for row in ROWS],
    "with replies": [{**row, "replies": [{"author": "cy", "text": "no", "id": 1}]} for row in ROWS],
    "with profiles": [{"user": {"name": row["author"], "created_at": "2001"}, "text": row["text"]} for row in ROWS],
}


@pytest.mark.parametrize("shape", NESTED)
def test_nested_json(shape):
    write({"t.json": json.dumps(NESTED[shape]), "t.csv": POSTS.to_csv(index=False)})
    assert get_author_text_pairs(load_with_overrides("t.json")) == list(map(tuple, POSTS.values))
    assert load_with_overrides("t.json").source.checksum == load_with_overrides("t.csv").source.checksum


def test_inner_fields_by_name_and_keys_as_splits():
    rows = [{**row, "meta": {"sent": 2000 + index}} for index, row in enumerate(ROWS)]
    write({"t.json": json.dumps({"train": rows[:3], "test": rows[3:]})})
    data = load_with_overrides("t.json", "dataset.columns.time=meta.sent")
    assert data.rows["period"].tolist() == [2000, 2001, 2002, 2003]
    assert data.rows["split"].tolist() == ["train"] * 3 + ["test"]


def test_lists_of_different_records_require_the_sheet_parameter():
    write({"t.json": json.dumps({"posts": ROWS, "comments": [{"user": "cy", "body": "no"}]})})
    with pytest.raises(UserError, match=r"dataset\.sheet"):
        load_with_overrides("t.json")
    assert get_author_text_pairs(load_with_overrides("t.json", "dataset.sheet=comments")) == [("cy", "no")]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json"])
@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_a_table_in_an_archive(name, archive_format):
    write({"data/README.txt": "About the data", "data/.DS_Store": "x"})
    getattr(POSTS, "to_" + name[2:].replace("xlsx", "excel"))(f"data/{name}")
    assert get_author_text_pairs(load_with_overrides(shutil.make_archive("all", archive_format, ".", "data"))) == list(
        map(tuple, POSTS.values)
    )


def test_a_partitioned_parquet_directory():
    POSTS.to_parquet("posts.parquet", partition_cols=["author"], index=False)
    write({"posts.parquet/_SUCCESS": ""})
    assert get_author_text_pairs(load_with_overrides("posts.parquet")) == list(map(tuple, POSTS.values))


@pytest.mark.parametrize("separator", [" ", "   ", "\t", "::", ","])
def test_other_separators_with_a_header_and_without(separator):
    rows = "1 10 4\n1 11 3.5\n2 10 1\n"
    write({"a.csv": ("user item rating\n" + rows).replace(" ", ","), "c.dat": rows.replace(" ", separator)})
    write({"b.txt": ("user item rating\n" + rows).replace(" ", separator)})
    named = load_with_overrides("c.dat", "dataset.header=[user,item,rating]")
    assert (
        load_with_overrides("a.csv").source.checksum
        == load_with_overrides("b.txt").source.checksum
        == named.source.checksum
    )
    with pytest.raises(UserError, match=r"no header.*dataset\.header"):
        load_with_overrides("c.dat")
    with pytest.raises(UserError, match="has that header already"):
        load_with_overrides("b.txt", "dataset.header=[user,item,rating]")


def test_columns_of_text_are_joined():
    write({"t.csv": "author,title,abstract\nann,Roses,On soil\nbob,Gears,\n"})
    data = load_with_overrides("t.csv", "dataset.columns.text=[title,abstract]")
    assert data.rows["text"].tolist() == ["Roses\n\nOn soil", "Gears"]


def test_the_chunks_of_a_row_share_a_group():
    write({"t.csv": "author,text\nann,a b c d\nann,e f\n"})
    rows = load_with_overrides("t.csv", "dataset.piece_words=2").rows
    assert rows[["id", "text"]].values.tolist() == [["1#1", "a b"], ["1#2", "c d"], ["2", "e f"]]
    assert rows["group"].cat.codes.tolist() == [0, 0, 1]


def test_files_that_decompress_past_the_limit_are_rejected(monkeypatch):
    monkeypatch.setattr(archives, "MIN_SIZE_LIMIT_BYTES", 10**6)
    huge = b"author,text\n" + b"a,b\n" * 10**6
    write({"t.csv.gz": gzip.compress(huge), "data/t.csv": huge, "inner/t.csv.gz": gzip.compress(b"author\na")})
    for name in ("t.xlsx", "known/ann/t.docx"):
        write({name: b""})
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as package:
            package.writestr("content.xml", huge)
    for name in [
        "t.csv.gz",
        "t.xlsx",
        "known",
        *(shutil.make_archive("a", value, "data") for value in ("zip", "xztar")),
    ]:
        with pytest.raises(UserError, match="limit of 1 MB"):
            load_with_overrides(name)
    with pytest.raises(UserError, match="another archive"):
        load_with_overrides(shutil.make_archive("b", "zip", "inner"))


@pytest.mark.parametrize("preamble", ["2\n3\n", "% a, b, c, d\n%\t2\n", "Plays per user\n\n"])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_headerless_table_may_have_a_preamble(preamble, separator):
    contents = preamble + "1 10 4\n1 11 3\n2 10 1\n".replace(" ", separator)
    assert load_contents(contents, "t.dat", header=["user", "item", "rating"]).rows["rating"].tolist() == [4, 3, 1]


@pytest.mark.parametrize(
    "contents",
    [
        "author,text,type,role\nann,hello,note,admin\nuser,review,comment,reviewer\n",
        'author,text\nann,"hello\ntitle,author,date,text\nbye"\nbob,b\n',
        "author\ttext\nann\thello\nbob\tsee, author, title, date\n",
        "Date,2024-01-31\nauthor,text\nann,hello\nbob,b\n",
        "Exported by,Ann,,\nauthor,text,x,y\nann,hello,1,2\nbob,b,1,2\n",
    ],
)
def test_a_data_row_is_never_the_header(contents):
    data = load_contents(contents)
    assert len(data) == 2 and data.authors[0] == "ann"


@pytest.mark.parametrize("header", ["Nom,Texte,Type,Statut\n", ""])
def test_known_names_in_a_data_row_do_not_make_it_the_header(header):
    with pytest.raises(UserError, match=r"dataset\.header"):
        load_contents(f"{header}ann,hello,note,admin\nbob,hi,comment,reviewer\ncyd,bye,note,admin\n")


def test_a_rating_without_text_is_not_a_footnote():
    assert len(load_contents("user,item,rating,text\nann,1,4,good\n*star*,2,5,\n")) == 2
