"""Profiling predicts an attribute of unseen authors."""

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from tests.stylometry.unlabelled import sample_texts

AUTHOR_COUNT = 60


@pytest.fixture
def posts():
    """Four posts per author. `dialect` shows in the texts, and `coin` and `age` do not."""
    authors = np.repeat(np.arange(AUTHOR_COUNT), 4)
    dialects = np.where(authors % 2, "north", "south")
    texts = [f"{text} {dialect * 2} {dialect}" for text, dialect in zip(sample_texts(authors.tolist(), 20), dialects)]
    coins = np.random.default_rng(0).choice(["heads", "tails"], AUTHOR_COUNT)[authors]
    ages = np.array([13, 23, 40])[authors % 3] + authors % 5
    return pd.DataFrame({"author": authors, "text": texts, "dialect": dialects, "coin": coins, "age": ages})


def run_profiling(posts, target, *overrides):
    arguments = ["model=naive_bayes", "task=profiling", f"task.target={target}", "task.folds=3", "logger=none"]
    return authorlab.run(posts, *arguments, *overrides)[0]


def test_each_author_is_tested_once_and_does_not_leak(posts):
    outcome = run_profiling(posts, "coin")
    assert sorted(outcome.predictions["id"].astype(int)) == list(range(AUTHOR_COUNT))
    assert outcome.metrics["accuracy"].mean() < 68
    assert run_profiling(posts, "dialect").metrics["accuracy"].mean() > 85


@pytest.mark.parametrize(
    ("bins", "expected"),
    [("null", {"under 23", "23 to under 40", "40 or more"}), ("[30]", {"under 30", "30 or more"})],
)
def test_a_numeric_target_is_cut_into_bands(posts, bins, expected):
    assert set(run_profiling(posts, "age", f"task.bins={bins}").predictions["value"]) == expected


def test_a_saved_model_profiles_new_authors_from_attributes(posts):
    posts[:200][["author", "text"]].to_csv("posts.csv", index=False)
    posts[["author", "dialect"]].drop_duplicates().to_csv("users.csv", index=False)
    posts[200:][["author", "text"]].to_csv("new.csv", index=False)
    data = ["dataset.path=posts.csv", "dataset.attributes_path=users.csv", "output_dir=run", "logger=none"]
    assert main(["fit", "model=ngram_svm", "task=profiling", "task.target=dialect", *data]) == 0
    assert main(["predict", "run", "new.csv", "--top", "1", "--out", "profiles.csv"]) == 0
    profiles = pd.read_csv("profiles.csv")
    assert profiles["id"].tolist() == list(range(50, AUTHOR_COUNT))
    assert profiles["dialect"].tolist() == ["south", "north"] * 5
    assert authorlab.load("run").predict(["northnorth north"])["dialect"].tolist() == ["north"]


def test_an_unknown_target_and_a_leaking_split_are_rejected(posts):
    with pytest.raises(authorlab.UserError, match="is no attribute or column"):
        run_profiling(posts, "height")
    with pytest.raises(authorlab.UserError, match="is in two splits"):
        run_profiling(posts.assign(split=["train", "test"] * (len(posts) // 2)), "dialect")
