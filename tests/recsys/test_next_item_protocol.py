"""Leave-last-out, the order of ties, imitation of a `split` column, and ordered sequences for plug-ins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import authorlab
from authorlab.core.context import Context
from authorlab.core.sequences import build_sequences, sort_by_popularity
from authorlab.splits.holdout import Cutoff, Latest, LeaveLastOut, NewItems
from authorlab.splits.imitation import ImitatingFolds
from authorlab.splits.implicit_feedback import ImplicitFeedbackSplitter
from tests.recsys.synthetic import generate_clicks, generate_walks
from tests.synthetic import make_corpus, run_job

WALKS = generate_walks()
CLICKS, _, _ = generate_clicks()
TIED = WALKS.assign(time=WALKS["time"] // 2 * 2)  # each user's last two rows tie


def get_items_by_user(part):
    return dict(zip(part.authors[part.link_authors], part.rows["item"]))


@pytest.mark.parametrize("rows", [WALKS.sample(frac=1, random_state=0), TIED, WALKS.drop(columns="time")])
def test_the_last_row_is_tested_and_the_one_before_validates(rows):
    splitter = LeaveLastOut(5, 0, True, "file")
    data = make_corpus(rows)
    ((test_fold,), (validation_fold,)) = splitter.folds(data), splitter.validation_folds(data)
    for fold, position in ((test_fold, -1), (validation_fold, -2)):
        expected = WALKS.groupby("user").nth(position)
        assert get_items_by_user(fold.test) == dict(zip(expected["user"], expected["item"]))
        assert len(fold.train) == len(WALKS) + position * len(expected)


def test_ties_are_random_by_default():
    (fold,) = LeaveLastOut(5, 0, True).folds(make_corpus(TIED))
    positions = pd.Series(fold.test.rows["row"].to_numpy() % 10).value_counts(normalize=True)
    assert set(positions.index) == {8, 9} and positions.min() > 0.4


@pytest.mark.parametrize(
    "rule", [LeaveLastOut(12, 0, True), Latest(4, 0, True), Cutoff(5, 0, True), NewItems(5, 0, True)]
)
def test_validation_imitates_a_split_column(rule):
    test_rows = next(rule.folds(make_corpus(CLICKS))).test.rows["row"]
    data = make_corpus(CLICKS.assign(split=np.where(CLICKS.index.isin(test_rows), "test", "train")))
    (fold,) = ImitatingFolds(5, 1, 1, 0, False, True).folds(data)
    model_splitter = ImitatingFolds(5, 1, 1, 0, False, True)
    assert model_splitter.resolve(fold.train) == rule
    assert model_splitter.hold_out(fold.train).test.ids.tolist() == rule.hold_out(fold.train).test.ids.tolist()


def test_a_random_split_column_keeps_random_validation():
    data = make_corpus(CLICKS.assign(split=np.random.default_rng(0).choice(["train"] * 4 + ["test"], len(CLICKS))))
    splitter = ImitatingFolds(5, 1, 1, 0, False, True)
    assert splitter.resolve(next(splitter.folds(data)).train) is splitter


@pytest.mark.parametrize(("rows", "tie_order"), [(WALKS.sample(frac=1, random_state=0), "random"), (TIED, "file")])
def test_sequences_are_in_order_of_time(rows, tie_order):
    context = Context(ImplicitFeedbackSplitter(LeaveLastOut(5, 0, True), None, 1, tie_order))
    sequences = build_sequences(make_corpus(rows), context)
    actual = {user: sequences.item_names[indices].tolist() for user, indices in sequences.items()}
    assert actual == WALKS.groupby("user")["item"].agg(list).to_dict()


def test_equally_popular_items_are_not_in_id_order():
    items = sort_by_popularity(make_corpus(pd.DataFrame({"user": "u", "item": [f"{n:03}" for n in range(300)]})))
    assert abs(np.corrcoef(items.astype(int), np.arange(300))[0, 1]) < 0.15


def test_ndcg_equals_scikit_learns_on_the_same_lists():
    WALKS.to_csv("walks.csv", index=False)
    metrics = run_job("dataset.path=walks.csv", "model=popular", "task.holdout=leave_last_out")["metrics"]
    last = WALKS.groupby("user").tail(1)
    lists = authorlab.model("popular").fit(WALKS.drop(last.index)).predict(last["user"].tolist(), top=10)
    items = WALKS["item"].unique()
    scores = (1 / lists.pivot(index="author", columns="item", values="rank")).reindex(columns=items).fillna(0)
    truth = pd.crosstab(last["user"], last["item"]).reindex(index=scores.index, columns=items, fill_value=0)
    assert metrics["ndcg_at_10"] == pytest.approx(ndcg_score(truth, scores, k=10))


@pytest.mark.parametrize("name", ["itemknn", "recommender"])
def test_renaming_the_items_keeps_the_figures(name):
    items = np.sort(TIED["item"].unique())
    renamed = TIED.assign(item=TIED["item"].map(dict(zip(items, np.random.default_rng(0).permutation(items)))))
    figures = []
    for index, rows in enumerate((TIED, renamed)):
        rows.to_csv(f"rows{index}.csv", index=False)
        results = run_job(f"dataset.path=rows{index}.csv", f"model={name}", "task.holdout=leave_last_out")
        figures.append(results["metrics"]["ndcg_at_10"])
    assert figures[0] > 0.4 and figures[0] == pytest.approx(figures[1], abs=0.05)
