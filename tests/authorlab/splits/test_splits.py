"""Splitters, against their definitions."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from authorlab.splits.cross_validation import CrossValidation
from authorlab.splits.groups import get_duplicate_ids
from authorlab.splits.temporal import TemporalSplitter
from authorlab.utils.errors import UserError
from tests.synthetic import make_corpus

rows = st.fixed_dictionaries(
    {
        "author": st.lists(st.sampled_from("abcde"), min_size=1, max_size=3, unique=True),
        "time": st.integers(2000, 2005),
        "group": st.sampled_from(["", "", "g", "h", "i"]),
    }
)
tables = st.lists(rows, min_size=8, max_size=40)


def get_links(data):
    return set(zip(data.rows["row"].to_numpy()[data.link_rows], data.authors[data.link_authors]))


@given(tables, st.sampled_from(["strict", "published", "cutoff"]))
def test_protocols_follow_their_definitions(table, protocol):
    all_links = {(row, name) for row, cells in enumerate(table) for name in cells["author"]}
    time = [cells["time"] for cells in table]
    last = {name: max(time[row] for row, other in all_links if other == name) for _, name in all_links}
    held_out = {
        (row, name) for row, name in all_links if time[row] > (2003 if protocol == "cutoff" else last[name] - 1)
    }
    tested = {row for row, _ in held_out}
    train = all_links - held_out if protocol == "published" else {link for link in all_links if link[0] not in tested}
    test = {(row, name) for row, name in all_links if row in tested and name in {name for _, name in train}}
    assume(test)
    (fold,) = TemporalSplitter(protocol, 2003).folds(make_corpus(table))
    assert (get_links(fold.train), get_links(fold.test)) == (train, test)


@given(tables, st.integers(2, 5), st.integers(0, 9))
def test_folds_test_every_row_once_and_keep_groups_together(table, fold_count, seed):
    assume(len({cells["group"] for cells in table}) > 1)
    folds = list(CrossValidation(fold_count, 1, None, seed).folds(make_corpus(table)))
    assert sorted(row for fold in folds for row in fold.test.ids) == list(range(1, len(table) + 1))
    for fold in folds:
        assert sorted([*fold.train.ids, *fold.test.ids]) == list(range(1, len(table) + 1))
        assert set(fold.train.rows["group"]) & set(fold.test.rows["group"]) <= {""}


def test_folds_are_stratified_by_author():
    for fold in CrossValidation(5, 2, None, 0).folds(make_corpus({"author": np.repeat(list("abc"), [5, 10, 20])})):
        assert np.bincount(fold.test.link_authors).tolist() == [1, 2, 4]


@pytest.mark.parametrize(
    "splitter", [TemporalSplitter("strict"), TemporalSplitter("cutoff", 2004), CrossValidation(3, 1, None, 0)]
)
def test_validation_folds_exclude_test_rows(splitter):
    data = make_corpus({"author": list("abc") * 8, "time": np.repeat(range(2000, 2008), 3)})
    for outer, inner in zip(splitter.folds(data), splitter.validation_folds(data), strict=True):
        assert sorted([*inner.train.ids, *inner.test.ids]) == sorted(outer.train.ids)


def test_a_split_column_is_used():
    splitter, data = CrossValidation(10, 1, None, 0), make_corpus({"author": "a", "split": ["Train", "dev", "test"]})
    assert [(*fold.train.ids, *fold.test.ids) for fold in splitter.folds(data)] == [(1, 3)]
    assert [(*fold.train.ids, *fold.test.ids) for fold in splitter.validation_folds(data)] == [(1, 2)]
    with pytest.raises(UserError, match="'tset'"):
        next(splitter.folds(make_corpus({"author": "a", "split": ["train", "tset"]})))


@pytest.mark.parametrize("suffix", ["", " and a long tail of further words" * 5])
def test_duplicates_are_texts_with_the_same_letters_and_digits(suffix):
    variants = ["It's a fine café - no. 1", "IT’S A ﬁne cafe\u0301—No 1…", "“its” a fi\xadne\u200b _cafe_ no １ 🙂"]
    different = ["It's a fine café - no. 2", "कल", "काल"]
    texts = [text + suffix for text in variants + different] + [":)", ":(", ""]
    assert get_duplicate_ids(make_corpus({"author": "a", "text": texts})).tolist() == [0, 0, 0, 1, 2, 3, 4, 5, -1]
