"""Parsing of the author column: bylines, ids, placeholders and blanks."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import authorlab
from authorlab.utils.errors import UserError
from tests.files import get_row_authors, load_contents, load_table
from tests.synthetic import make_corpus


def parse_authors(cells, bylines=None, **columns):
    return get_row_authors(make_corpus({"author": cells, **columns}, bylines=bylines))


@pytest.mark.parametrize(
    "byline",
    [
        "Ann Lee and Bo Chan",
        "By Ann Lee & Bo Chan",
        "Ann Lee, Bo Chan",
        "Ann Lee and Bo Chan, AP",
        "Ann Lee, Bo Chan, Associated Press",
        "Ann Lee and Bo Chan, Contributors Cook, Mother and Coach",
        "Ann Lee | Bo Chan",
    ],
)
def test_bylines_are_split_if_their_authors_recur(byline):
    assert parse_authors([byline, "Ann Lee", "Ann Lee, Reuters"]) == [["Ann Lee", "Bo Chan"], ["Ann Lee"], ["Ann Lee"]]


def test_lists_in_the_styles_of_bibliographies():
    cells = ["Lee, Ann and García Márquez, Gabriel", "Lee, Ann", "Chan, B., Wu, C. D., & Lee, A.", "Chan, B."]
    assert parse_authors(cells)[::2] == [["García Márquez, Gabriel", "Lee, Ann"], ["Chan, B.", "Lee, A.", "Wu, C. D."]]
    assert parse_authors(["ann, bob", "ann", "bob"])[0] == ["ann", "bob"]


def test_single_names_are_not_split():
    cells = ["Smith, J.", "Smith, K.", "Johnson and Johnson", "Johnson", "Procter & Gamble", "Martin Luther King, Jr."]
    assert parse_authors(cells) == [[cell] for cell in cells]


def test_an_ambiguous_column_requires_the_bylines_parameter():
    cells = ["Ann Lee and Bo Chan", "Cy Wu"]
    with pytest.raises(UserError, match=r"dataset\.bylines"):
        parse_authors(cells)
    assert parse_authors(cells, True)[0] == ["Ann Lee", "Bo Chan"] and parse_authors(cells, False)[0] == [cells[0]]


def test_ids_separate_namesakes_and_merge_name_variants():
    names, ids = ["Wei Wang", "Wei Wang", "A. Lee", "Ann Lee"], [1, 2, 3, 3]
    expected = [["Wei Wang (1)"], ["Wei Wang (2)"], ["Ann Lee"], ["Ann Lee"]]
    objects = [{"id": author_id, "name": name} for author_id, name in zip(ids, names)]
    assert parse_authors(objects) == parse_authors(names, author_id=ids) == expected
    assert parse_authors([objects[::3], objects[1:3]]) == [["Ann Lee", "Wei Wang (1)"], ["Ann Lee", "Wei Wang (2)"]]


def test_new_data_names_a_namesake_as_the_model_does():
    users = [{"id": author_id, "name": "Wei Wang"} for author_id in (1, 2)]
    rows = [(user, f"i{item}", 1 + 4 * index) for index, user in enumerate(users) for item in range(9)]
    model = authorlab.model("mf").fit(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    assert model.predict(pd.DataFrame({"user": users[1:], "item": ["i0"]}))["author"].tolist() == ["Wei Wang (2)"]


def test_blank_authors_under_a_name_require_the_fill_down_parameter():
    table = {"author": ["ann", "", "", "bob", ""]}
    with pytest.raises(UserError, match=r"dataset\.fill_down"):
        make_corpus(table, fill_down=None)
    assert make_corpus(table, fill_down=True).link_authors.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    "names",
    [
        ["Ruiz, A.B.", "van Dam, G.-H.", "Silva Jr., J.", "de la Cruz, Yu.A."],
        ["Ruiz A.B.", "van Dam G.-H.", "King M.L., Jr.", "García Márquez G."],
        ["Ruiz AB", "van Dam GH", "Okafor C"],
        ["Ruiz, AB", "van Dam, GH", "Okafor, C"],
    ],
)
def test_citation_lists_are_split_in_every_row(names):
    lists = [names[:2], names[1:], names[:1], names]
    assert parse_authors([", ".join(authors) for authors in lists]) == [sorted(authors) for authors in lists]


def test_bylines_with_particles_are_split():
    assert parse_authors(["Ann Lee and de Vries", "Ann Lee and Bo Chan"])[0] == ["Ann Lee", "de Vries"]


def test_a_missing_id_merges_no_authors():
    names = ["Ann", "Bob", "Cyd", "Dee", "Eve"]
    assert parse_authors(names, author_id=["NULL", "NULL", "1", "2", "3"]) == [[name] for name in names]


def test_placeholders_are_not_authors(caplog):
    contents = "author,text\nann,a\n[deleted],b\nANONYMOUS,c\nbob; [No author name available],d\nUnknown,e\n"
    data = load_contents(contents)
    assert data.authors.tolist() == ["Unknown", "ann", "bob"] and data.source.dropped == {"rows with no author": 2}
    assert "[deleted]" in caplog.text and "'Unknown'" in caplog.text
    assert len(load_contents(contents, placeholder_authors=[])) == 5


LARGE_IDS = [76561198000000001, 76561198000000002]


@pytest.mark.parametrize(
    "cells",
    [
        [*LARGE_IDS, None],
        [None, *LARGE_IDS],
        [[LARGE_IDS[0], None], [LARGE_IDS[1]], None],
        [{"id": LARGE_IDS[0]}, {"id": LARGE_IDS[1]}, {"id": None}],
    ],
)
def test_large_integer_ids_stay_exact(cells):
    pq.write_table(pa.table({"author": cells, "text": list("abc")}), "t.parquet")
    assert load_table("t.parquet", needs=()).authors.tolist() == list(map(str, LARGE_IDS))
    records = [{"author": cell, "text": "a"} for cell in cells]
    assert load_contents(json.dumps(records), "t.json").authors.tolist() == list(map(str, LARGE_IDS))
    by_column = {"author": dict(enumerate(cells)), "text": dict(enumerate("abc"))}
    assert load_contents(json.dumps(by_column), "t.json").authors.tolist() == list(map(str, LARGE_IDS))


@pytest.mark.parametrize("cell", [float(LARGE_IDS[0]), "7.6561198e+16"])
def test_ids_that_are_already_floats_are_rejected(cell):
    with pytest.raises(UserError, match="rounded"):
        parse_authors([cell])
