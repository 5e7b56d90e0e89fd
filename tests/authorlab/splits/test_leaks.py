"""Random labels on duplicated rows: any score above chance is a leak."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from authorlab.config.catalog import list_options
from authorlab.config.instantiation import instantiate
from authorlab.serialization.configs import restore_targets
from authorlab.splits.cross_validation import CrossValidation
from tests.synthetic import make_corpus, run_job

AUTHORS, ITEMS = 10, 200
# These use the data's own split, or hold out problems, documents or authors, which their own tests check.
TASKS_WITHOUT_ROW_SPLITS = ("matching", "clustering", "style_change", "profiling")
SPLITS = [
    *((task, {}) for task in list_options("task") if task not in TASKS_WITHOUT_ROW_SPLITS),
    ("identification", {"protocol": "cutoff"}),
    *((task, {"given": 2}) for task in ("rating", "ranking", "polarity")),
    *((task, {"holdout": holdout}) for task in ("rating", "ranking") for holdout in ("latest", "cutoff", "new_items")),
]


def generate_noise(seed, rows=300):
    """Return random rows, each twice: with other case, spacing and punctuation, and at another time."""
    rng = np.random.default_rng(seed)
    pairs = rng.choice(AUTHORS * ITEMS, rows, replace=False)
    once = pd.DataFrame({"author": pairs % AUTHORS, "item": pairs // AUTHORS, "rating": rng.integers(1, 6, rows)})
    once["text"] = [" ".join(f"w{word}" for word in words) for words in rng.integers(3000, size=(rows, 12))]
    once["label"], once["group"] = rng.integers(2, size=AUTHORS)[once["author"]], ""
    twice = pd.concat([once, once.assign(text=once["text"].str.upper().str.replace(" ", ",  "))], ignore_index=True)
    return twice.assign(time=rng.integers(2000, 2004, len(twice)))


@pytest.mark.parametrize(("name", "overrides"), SPLITS, ids=str)
@settings(max_examples=3)
@given(st.integers(0, 99))
def test_no_splitter_tests_a_duplicate_of_a_training_row(name, overrides, seed):
    task = instantiate(restore_targets({"name": name, **overrides}, "task"), "task")
    rows = generate_noise(seed)
    data = make_corpus(
        rows.assign(author=[[value, 0] for value in rows["author"]]) if name == "link_prediction" else rows
    )
    for outer in task.split(data):
        for fold in (outer, task.splitter().hold_out(outer.train)):
            train, test = (set(part.rows["row"] % 300) for part in (fold.train, fold.test))
            assert test and not train & test


@pytest.mark.parametrize(
    ("overrides", "metric", "chance", "margin"),
    [
        ("model=ensemble task.folds=3", "accuracy", 10, 6),
        ("model=ngram_svm task=identification", "coverage_error", 55, -10),
        ("model=ngram_svm task=identification task.protocol=cutoff", "coverage_error", 55, -10),
        ("model=personal_ridge task.folds=3", "rmse", 1.41, -0.1),
        ("model=personal_ridge task.folds=3 task.given=10", "rmse", 1.41, -0.1),
        ("model=item_bias task.folds=3", "rmse", 1.41, -0.1),
        ("model=bayes_mfua task.folds=3 task.given=10", "rmse", 1.41, -0.1),
        ("model=bayes_mfua task.folds=3 task.holdout=latest", "rmse", 1.41, -0.1),
        ("model=ease task.folds=3 task.max_folds=3", "recall_at_10", 10 / 150, 0.06),
    ],
)
def test_no_model_beats_chance(overrides, metric, chance, margin):
    generate_noise(0).to_csv("noise.csv", index=False)
    assert (run_job("dataset.path=noise.csv", *overrides.split())["metrics"][metric] - chance) / margin < 1


def test_a_split_column_is_used_and_its_overlap_counted():
    generate_noise(0).assign(split=["train"] * 500 + ["test"] * 100).to_csv("noise.csv", index=False)
    (fold,) = run_job("dataset.path=noise.csv", "model=majority")["folds"]
    assert fold["counts"]["overlap"] == fold["counts"]["test"] == 100


def test_a_shared_salutation_does_not_connect_all_groups():
    rows = pd.DataFrame({"author": np.arange(200) // 100, "group": np.arange(200) // 10, "text": range(200)})
    data = make_corpus(rows.assign(text=rows["text"].astype(str).mask(rows.index % 10 == 0, "Dear Sir")))
    for fold in CrossValidation(5, 1, None, 0).folds(data):
        assert len(fold.test) == 36 and fold.dropped == {"test texts that training holds": 4}
        assert all(not set(fold.train.rows[key]) & set(fold.test.rows[key]) for key in ("group", "text"))
