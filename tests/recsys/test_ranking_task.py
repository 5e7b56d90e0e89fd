"""Splits of user-item rows, the metrics of lists, and MovieLens's CSV releases."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, csr_matrix

import authorlab
from authorlab.datasets.movielens import read_movielens
from authorlab.metrics.recommendation import compute_list_metrics, find_hits
from authorlab.splits.given import RatingFolds
from authorlab.splits.holdout import Cutoff, Latest, NewItems
from authorlab.splits.implicit_feedback import compute_k_core_mask
from recsys.ranking.popular import Popular
from tests.recsys.synthetic import generate_clicks
from tests.synthetic import make_corpus, run_job

CLICKS, ITEMS, _ = generate_clicks()


def get_pairs(part):
    return set(zip(part.authors[part.link_authors], part.rows["item"]))


@pytest.mark.parametrize("k", [1, 5, 20])
def test_the_metrics_equal_irspacks(k):
    irspack = pytest.importorskip("irspack")
    rng = np.random.default_rng(k)
    scores = rng.random((50, 40), np.float32)
    truth = rng.random((50, 40)) < rng.random((50, 1)) / 2
    truth[:, 0] = True

    class Fixed(irspack.BaseRecommender):
        def _learn(self): ...

        def get_score(self, users):
            return scores[users]

    reference = irspack.Evaluator(csr_matrix(truth), cutoff=k).get_score(Fixed(csr_matrix(truth.shape)))
    lists = np.argsort(-scores)[:, :k]
    actual = compute_list_metrics(find_hits(lists, csr_array(truth)), truth.sum(axis=1), k)
    for name, reference_name in {"ndcg": "ndcg", "recall": "recall", "hit_rate": "hit"}.items():
        assert actual[name].mean() == pytest.approx(reference[reference_name])
    firsts = [
        next((1 / rank for rank, item in enumerate(ranked, 1) if row[item]), 0) for ranked, row in zip(lists, truth)
    ]
    assert actual["mrr"] == pytest.approx(firsts)


def test_a_split_column_gives_the_worked_metrics():
    rows = "a x train,b x train,b y train,c x train,c y train,c z train,a z test,b w test,d y test"
    pd.DataFrame(map(str.split, rows.split(",")), columns=["user", "item", "split"]).to_csv("rows.csv", index=False)
    metrics = run_job("dataset.path=rows.csv", "model=popular", "task.k=[1,2]")["metrics"]
    # The lists are a: y z, b: z, and d: x y.
    assert metrics["ndcg_at_1"] == 0 and metrics["coverage_at_1"] == 3 / 4
    assert metrics["ndcg_at_2"] == pytest.approx(2 / 3 / np.log2(3))
    assert (metrics["recall_at_2"], metrics["mrr_at_2"]) == pytest.approx((2 / 3, 1 / 3))


def test_random_folds_test_each_row_once_and_round_the_first_up():
    data = make_corpus(CLICKS)
    folds = list(RatingFolds(5, 1, None, 0, reads_text=False, implicit=True).folds(data))
    assert sorted(np.concatenate([fold.test.ids for fold in folds])) == sorted(data.ids)
    assert set(np.bincount(folds[0].test.link_authors)) == {3}  # of 12


def test_splits_by_time_train_on_the_past():
    data = make_corpus(CLICKS)
    (latest,), (cutoff,) = (splitter(5, 0, True).folds(data) for splitter in (Latest, Cutoff))
    train, test = (part.rows["timestamp"].groupby(part.link_authors) for part in (latest.train, latest.test))
    assert (train.max() <= test.min()).all() and set(test.size()) == {2}
    assert cutoff.train.rows["timestamp"].max() < cutoff.test.rows["timestamp"].min()
    assert len(cutoff.test) == pytest.approx(len(data) / 5, rel=0.05)
    (fold,) = Cutoff(5, 0, True, "2020-01").folds(data)
    assert len(fold.train) == (CLICKS["time"] < "2020-02-01").sum()


@pytest.mark.parametrize("splitter", [Latest(5, 0, True), Cutoff(5, 0, True), RatingFolds(5, 1, 1, 0, False, True)])
def test_a_repeated_pair_is_never_on_both_sides(splitter):
    again = CLICKS.iloc[::3].assign(time=CLICKS["time"].max())
    (fold,) = splitter.folds(make_corpus(pd.concat([CLICKS, again]).sample(frac=0.9, random_state=0)))
    assert len(fold.test) and not get_pairs(fold.train) & get_pairs(fold.test)


def test_new_items_have_no_training_row():
    for fold in NewItems(5, 0, True).folds(make_corpus(CLICKS)):
        assert not set(fold.train.rows["item"]) & set(fold.test.rows["item"])


def test_k_core_is_computed_iteratively():
    user, item = np.array([[0, 0, 1, 1, 2, 2, 3], [0, 1, 0, 1, 1, 2, 2]])
    assert compute_k_core_mask(user, item, np.ones(7, bool), 2).tolist() == [True] * 4 + [False] * 3


def test_a_report_pairs_users():
    CLICKS.to_csv("clicks.csv", index=False)
    authorlab.run("dataset.path=clicks.csv", "model=popular,ease", "logger=none", "output_dir=both")
    report = authorlab.report("both")
    assert report.frame.query("metric == 'ndcg_at_10'")["p"].min() < 1e-6
    assert sum(pd.read_parquet(file)["users"].sum() for file in Path("both").rglob("by_history.parquet")) == 2 * 150


def test_unsuitable_data_is_rejected(run_failing_command):
    CLICKS.drop(columns="time").assign(rating=1).to_csv("ones.csv", index=False)
    command = ["dataset.path=ones.csv", "logger=none"]
    assert "model=recommender" in run_failing_command("fit", *command, "model=mf")
    assert "model=recommender" in run_failing_command("run", *command, "model=bayes_mfua")
    assert "dataset.columns.time" in run_failing_command("run", *command, "model=popular", "task.holdout=latest")
    assert "task.liked" in run_failing_command("run", *command, "model=popular", "task.liked=4")


def test_the_csv_releases_are_read():
    Path("ratings.csv").write_text("userId,movieId,rating,timestamp\n1,20,4.5,964982703\n")
    Path("movies.csv").write_text('movieId,title,genres\n20,"Misérables, Les (1995)",Drama|War\n', encoding="utf-8")
    ratings, users, films = read_movielens(Path())
    assert ratings.to_numpy().tolist() == [["1", "20", "4.5", pd.Timestamp("2000-07-30 18:45:03")]] and users is None
    assert films.to_numpy().tolist() == [["20", "Misérables, Les (1995)", "Drama|War"]]


def test_training_items_are_excluded_for_a_model_that_recommends_them(monkeypatch):
    CLICKS.to_csv("clicks.csv", index=False)
    command = ["dataset.path=clicks.csv", "model=popular", "task.k=[3,10]"]
    expected = run_job(*command)["metrics"]

    def recommend_without_masking(self, data, count, history=None):
        rows = [(user, rank, item) for user in data.authors for rank, item in enumerate(self.items_[:count], 1)]
        return pd.DataFrame(rows, columns=["author", "rank", "item"])

    monkeypatch.setattr(Popular, "top_items", recommend_without_masking)
    assert run_job(*command)["metrics"] == pytest.approx(expected)
