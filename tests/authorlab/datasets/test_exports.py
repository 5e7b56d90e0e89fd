"""Exports of bibliographic databases, mail clients and review corpora load without parameters."""

import json
from compression import zstd
from pathlib import Path

import pytest

import authorlab
from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.inference.inspection import inspect
from authorlab.utils.errors import UserError
from tests.files import get_row_authors, load_contents, load_with_overrides, write

WEB_OF_SCIENCE_TAGGED = """\ufeffFN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Müller, A
   Wang, W
AF Müller, Ana
   Wang, Wei
TI Roses
AB Soil is 50% water,
   and more.
CR Lind D, 2001, NATURE
   Mori F, 2002, SCIENCE
PY 2015
ER

PT J
AU Wang, W
AF Wang, Wei
TI Gears
PY 2016
ER

EF"""
RIS = """Provider: Example Press

TY  - JOUR
AU  - Müller, A
AU  - Wang, W
TI  - Roses
AB  - Soil is 50% water,
AB  - and
more.
PY  - 2015/03/01/
ER  -

TY  - CONF
A1  - Wang, W
T1  - Gears
Y1  - 2016///
ER  -
"""
BIBTEX = r"""Scopus
EXPORT DATE: 1 March 2024

@ARTICLE{key, Author = {M{\"u}ller, A and
  Wang, W and others}, title = {Roses}, abstract = {{S}oil is 50% water,
  and more.}, year = 2015, month = mar}
@inproceedings{key, author = "Wang, W", title = {{Gears}}, date = {2016-02}, comment = {Read},
  timestamp = {Mon, 26 Jun 2023 20:49:56 +0200}, note = {a}, note = {b}}
"""
ABSTRACT = "Soil is 50% water, and more."
PUBLICATION_EXPORTS = {
    "savedrecs.txt": WEB_OF_SCIENCE_TAGGED.replace("\n", "\r\n"),
    "tabbed.txt": (
        f'PT\tAU\tAF\tTI\tAB\tDT\tPD\tPY\r\nJ\tMüller, A; Wang, W\t\t"Roses" again\t{ABSTRACT}\tReview\tMAR\t2015\t\r\n'
        "J\tWang, W\tWang, Wei\tGears\t\tArticle\t\t2016\t\r\n"
    ).encode("utf-16"),
    "savedrecs.csv": "Publication Type,Authors,Article Title,Abstract,Publication Date,Publication Year\n"
    f'J,"Müller, A; Wang, W",Roses,"{ABSTRACT}",MAR 15,2015\nJ,"Wang, W",Gears,,,2016\n',
    "scopus.csv": "\ufeffAuthors,Author(s) ID,Title,Year,Abstract\n"
    f'"Müller, A, Wang, W",1;2;,Roses,2015,"{ABSTRACT}"\n"Wang, W",2;,Gears,2016,[No abstract available]\n'
    "[No author name available],[No author id available],Preface,2016,[No abstract available]\n",
    "lens.csv": "Lens ID,Title,Date Published,Publication Year,Author/s,Abstract\n"
    f'1,Roses,2015-03-01,2015,"Müller, A; Wang, W","{ABSTRACT}"\n2,Gears,,2016,"Wang, W",\n',
    "export.ris": RIS,
    "ris.txt": RIS.replace("\n", "\r\n"),
    "export.bib": BIBTEX,
    "bibtex.txt": BIBTEX,
}


def to_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("name", PUBLICATION_EXPORTS)
def test_publication_exports(name):
    data = load_contents(PUBLICATION_EXPORTS[name], name, period="year")
    assert get_row_authors(data) == [["Müller, A", "Wang, W"], ["Wang, W"]]
    assert data.rows[["text", "period"]].to_numpy().tolist() == [[ABSTRACT, 2015], ["Gears", 2016]]


def test_a_directory_of_tagged_exports_is_one_table():
    write({"wos/a.txt": WEB_OF_SCIENCE_TAGGED, "wos/b.txt": WEB_OF_SCIENCE_TAGGED.replace("Gears", "Oil")})
    assert load_with_overrides("wos").rows["text"].tolist() == [ABSTRACT, "Gears", ABSTRACT, "Oil"]


def test_scopus_ids_separate_namesakes():
    contents = 'Authors,Author(s) ID,Title\n"Wang W., Sukarno",1;3;,a\nWang W.; Lee A.,2; 4,b\n'
    assert get_row_authors(load_contents(contents)) == [["Sukarno", "Wang W. (1)"], ["Lee A.", "Wang W. (2)"]]


def test_web_of_science_ids_and_full_names_separate_namesakes():
    rows = [
        "Wang, W; Lee, A\tWang, Wei; Lee, Ann\tWang, Wei/0001",
        "Wang, W\tWang, Wei\twang, wei/0002",
        "Wang, W; Lee, A\tWang, Wen; Lee, Ann B.\tLee, Ann/0003",
    ]
    data = load_contents("PT\tAU\tAF\tOI\n" + "".join(f"J\t{row}\n" for row in rows), "savedrecs.txt")
    assert data.authors.tolist() == ["Lee, A", "Wang, W (0001)", "Wang, W (0002)", "Wang, W (Wen Wang)"]


def test_mbox():
    contents = (
        "From ann@example.org Sun Dec 31 23:30:00 2023\nFrom: =?iso-8859-1?q?L=E9e=2C_Ann?= <Ann@Example.org>\n"
        "Date: Sun, 31 Dec 2023 23:30:00 -0500\n\nOne\n\nFrom here on\n>From there\n\n"
        "From bob at example.org  Mon Jan  1 10:00:00 2024\nFrom: bob at example.org (Bob)\n"
        "Date: Mon, 1 Jan 2024 10:00:00 EST\nContent-Type: text/html\n\n<p>Two</p>\n"
    )
    data = load_contents(contents, "Inbox")
    assert data.authors.tolist() == ["ann@example.org", "bob@example.org"]
    assert data.rows["text"].tolist() == ["One\n\nFrom here on\nFrom there", "Two"]
    assert format_periods(data.rows["period"].to_numpy(), "month") == ["2023-12", "2024-01"]


def test_reddit_submissions_and_comments():
    common = {"author": "ann", "subreddit": "roses", "created_utc": 1600000000}
    submissions = [common | {"title": "Title", "selftext": text} for text in ("Body", "", "[removed]")]
    comments = [common | {"body": "Reply"}, common | {"author": "[deleted]", "body": "[deleted]"}]
    write({"dump/RS.zst": zstd.compress(to_json_lines(submissions).encode())})
    write({"dump/RC.zst": zstd.compress(to_json_lines(comments).encode())})
    assert load_with_overrides("dump/RS.zst").rows["text"].tolist() == ["Title\n\nBody", "Title", "Title"]
    assert load_with_overrides("dump").rows["text"].tolist() == ["Reply", "Title\n\nBody", "Title", "Title"]


def test_a_reddit_listing():
    post = {"author": "ann", "title": "Title", "selftext": "Body"}
    listing = {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": post}]}}
    assert load_contents(json.dumps(listing), "t.json").rows["text"].tolist() == ["Title\n\nBody"]


def test_one_long_tweet_among_many_gives_its_full_text():
    tweets = [{"user": {"screen_name": "ann"}, "text": "short"} for _ in range(1000)]
    tweets[1] |= {"text": "trunc…", "extended_tweet": {"full_text": "truncated no more"}}
    assert load_contents(to_json_lines(tweets), "t.jsonl").rows["text"][:2].tolist() == ["short", "truncated no more"]


def test_an_unused_longer_column_is_named(caplog):
    load_contents(f"author,title,description\nann,Roses,{'word ' * 50}\n")
    assert "'description' has longer texts" in caplog.text


RATING_EXPORTS = {
    "ml.inter": "user_id:token\titem_id:token\trating:float\ttimestamp:float\nu\ti\t4\t1300000000\n",
    "2018.json": json.dumps(
        {"overall": 4.0, "reviewTime": "03 13, 2011", "reviewerID": "u", "asin": "i", "reviewerName": "Amazon Customer"}
        | {"style": {"Size:": "L"}, "reviewText": "Good", "unixReviewTime": 1300000000}
    ),
    "2023.jsonl": json.dumps(
        {"rating": 4.0, "title": "Hm", "text": "Good", "images": [], "asin": "x", "parent_asin": "i", "user_id": "u"}
        | {"timestamp": 1300000000000}
    ),
    "us.tsv": 'customer_id\tproduct_id\tstar_rating\treview_body\treview_date\nu\ti\t4\t"Good\t2011-03-13\n',
    "books.csv": '"User-ID";"ISBN";"Book-Rating";"year"\n"u";"i";"4";"2011"\n',
}


@pytest.mark.parametrize("name", RATING_EXPORTS)
def test_rating_exports(name):
    data = load_contents(RATING_EXPORTS[name], name, period="year")
    assert data.authors.tolist() == ["u"]
    assert data.rows[["item", "rating", "period"]].to_numpy().tolist() == [["i", 4, 2011]]


def test_a_recbole_directory_and_amazon_metadata():
    write({f"ml/ml.{split}.inter": RATING_EXPORTS["ml.inter"] for split in ("train", "test")})
    write(
        {"ml/ml.user": "user_id:token\tage:token\nu\t30\n", "ml/ml.item": "item_id:token\tclass:token_seq\ni\tDrama\n"}
    )
    write({"meta.json": "{'asin': 'i', 'title': 'Soap', 'salesRank': {'Beauty': 7}}\n"})
    data = load_with_overrides("ml", "dataset.attributes_path=ml/ml.user", "dataset.items_path=meta.json")
    assert data.rows["split"].tolist() == ["test", "train"]
    assert data.source.attributes.to_dict() == {"age": {"u": "30"}} and data.source.items.to_dict() == {"i": "Soap"}


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        (
            "chat.txt",
            "01/03/2021, 09:00 - Messages are encrypted\n01/03/2021, 10:00 - Ann: hello\n",
            "WhatsApp.*not supported",
        ),
        ("chat.txt", "\u200e[1.3.21, 10:00:01\u202fAM] Ann: hello\n", "WhatsApp.*not supported"),
        ("pubmed.txt", "PMID- 1\nTI  - Roses\n", "MEDLINE.*not supported"),
        ("endnote.txt", "%0 Journal Article\n%A Lee, A.\n", "EndNote.*not supported"),
        ("posts.xml", '<?xml version="1.0"?>\n<posts/>', "XML.*not supported"),
        ("posts.db", b"SQLite format 3\0" + bytes(50), "SQLite.*not supported"),
        ("posts.yaml", "- author: ann\n", r"\.yaml format is not supported"),
        ("cut.ris", RIS.removesuffix("ER  -\n"), "only 1 of its 2 RIS records"),
        ("cut.bib", BIBTEX[:-10], "BibTeX entry at line 7"),
    ],
)
def test_an_unsupported_or_damaged_format_is_named(name, contents, cause):
    with pytest.raises(UserError, match=cause):
        load_contents(contents, name)


@pytest.mark.parametrize(("text", "length"), [("one two three", 3), ("今天天气很好", 6), ("สวัสดี ok", 7)])
def test_inspect_measures_length_by_script(text, length):
    write({"t.csv": f"author,text\nann,{text}\n"})
    assert f"Texts:      {length} words" in inspect("t.csv")


def test_a_tagged_export_is_a_table_in_prediction_input():
    write({"savedrecs.txt": WEB_OF_SCIENCE_TAGGED})
    assert len(authorlab.model("majority").fit("savedrecs.txt").predict(Path("savedrecs.txt"), top=1)) == 2
