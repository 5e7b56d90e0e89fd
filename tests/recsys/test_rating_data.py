import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorlab.datasets.movielens import read_movielens
from authorlab.datasets.preprocessing.attributes import read_attributes
from authorlab.splits.given import GivenX, RatingFolds, is_rated
from authorlab.utils.errors import UserError
from recsys.ratings.demographics import AttributeEncoder, encode_table, map_postcodes_to_states
from tests.synthetic import make_corpus


def generate_uneven_ratings(seed):
    """Users have from no rated texts to many, some unrated ones, and some pairs twice."""
    rng = np.random.default_rng(seed)
    ratings = np.where(rng.random(200) < 0.2, np.nan, rng.integers(1, 6, 200))
    return make_corpus(
        {"user": (30 * rng.random(200) ** 2).astype(int), "item": rng.integers(60, size=200), "rating": ratings}
    )


def get_pairs(data):
    return list(zip(data.authors[data.link_authors], data.rows["item"]))


@given(st.integers(0, 99), st.integers(0, 4))
def test_given_x_keeps_x_ratings_and_tests_each_user_once(seed, x):
    data = generate_uneven_ratings(seed)
    data = data.take(~pd.Series(get_pairs(data)).duplicated().to_numpy())
    counts = pd.Series(data.authors[data.link_authors][is_rated(data)]).value_counts()
    tested = []
    for fold in GivenX(x, 4, 1, None, seed).folds(data):
        training_users = list(fold.train.authors[fold.train.link_authors][is_rated(fold.train)])
        assert all(training_users.count(user) == x for user in fold.test.authors)
        assert is_rated(fold.test).all()
        assert sorted([*fold.train.ids, *fold.test.ids]) == list(data.ids)
        tested += list(fold.test.authors)
    assert sorted(tested) == sorted(counts.index[counts > x])


@pytest.mark.parametrize(
    "splitter", [RatingFolds(5, 1, None, 0), GivenX(2, 5, 1, None, 0), GivenX(9, 5, 1, None, 0, True)]
)
def test_a_pair_that_was_rated_twice_is_never_on_both_sides(splitter):
    for fold in splitter.folds(generate_uneven_ratings(0)):
        assert len(fold.test)
        assert not set(get_pairs(fold.train)) & set(get_pairs(fold.test))


def test_rating_folds_test_every_rating_once():
    data = generate_uneven_ratings(1)
    tested = np.concatenate([fold.test.ids for fold in RatingFolds(5, 1, None, 0).folds(data)])
    assert sorted(tested) == list(data.ids[is_rated(data)])


def test_too_large_a_given_is_rejected():
    with pytest.raises(UserError, match="given=500"):
        next(GivenX(500, 5, 1, None, 0).folds(generate_uneven_ratings(0)))


def test_attributes_keep_ids_as_written():
    Path("users.csv").write_text("﻿User ID;Age;Job\r\n007;31;writer\r\n7;;\r\n7;;\r\n;;\r\n", encoding="utf-8")
    assert read_attributes("users.csv").to_dict("index") == {
        "007": {"Age": "31", "Job": "writer"},
        "7": {"Age": "", "Job": ""},
    }


@pytest.mark.parametrize(
    ("text", "cause"), [("user,age\na,1\na,2\n", "in two ways"), ("who,age\na,1\n", "no column of users")]
)
def test_an_ambiguous_table_of_attributes_is_rejected(text, cause):
    Path("users.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_attributes("users.csv")


def test_postcodes_become_states():
    postcodes = ["90210", "02139", "2139", "10001-1234", "981015555", "T8H1N", "", "09001"]
    assert list(map_postcodes_to_states(pd.Series(postcodes))) == ["CA", "MA", "MA", "NY", "WA", "", "", ""]


def test_demographics_are_banded_and_missing_values_have_their_own_attribute():
    table = pd.DataFrame({"Age": ["17", "12", "18", "24", "NA", ""], "gender": ["F", "f", "M", "M", "M", ""]})
    rows = encode_table([AttributeEncoder.fit(*column) for column in table.items()], table).toarray()
    assert rows.tolist() == [[0, 1, 0, 0, 1, 0]] * 2 + [[0, 0, 1, 0, 0, 1]] * 2 + [[1, 0, 0, 0, 0, 1], [0] * 6]


@pytest.mark.parametrize(
    "files",
    [
        {"ml-1m/ratings.dat": "1::20::5::9\n2::20::3::9\n", "ml-1m/users.dat": "1::F::25::4::02139\n"},
        {"ml-100k/u.data": "1\t20\t5\t9\r\n2\t20\t3\t9\r\n", "ml-100k/u.user": "1|25|F|4|02139\r\n"},
    ],
)
def test_both_movielens_releases_are_read(files):
    with zipfile.ZipFile("ml.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    ratings, users, _ = read_movielens(Path("ml.zip"))
    assert ratings.pop("time").tolist() == [pd.Timestamp(9, unit="s")] * 2
    assert ratings.to_numpy().tolist() == [["1", "20", "5"], ["2", "20", "3"]]
    assert users.loc["1"].to_dict() == {"gender": "F", "age": "25", "occupation": "4", "postcode": "02139"}


def test_movielens_has_the_published_size(real_data):
    ratings, users, _ = read_movielens(real_data / "ml-1m")
    assert (len(ratings), len(users), ratings["item"].nunique()) == (1_000_209, 6040, 3706)
    assert [len(AttributeEncoder.fit(name, users[name]).levels) - 1 for name in ("gender", "age", "occupation")] == [
        2,
        7,
        21,
    ]
