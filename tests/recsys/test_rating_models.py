from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from authorlab.cli import main
from authorlab.core.capabilities import Ratings, TopItems
from authorlab.core.persistence import load_pipeline, save_pipeline
from authorlab.datasets.preprocessing.attributes import as_attributes
from authorlab.encoders.tokens import TokenEncoder
from authorlab.utils.errors import UserError
from recsys.ratings.mfua import SelectionConfig, select_multiplier_conservatively, select_switch_point
from tests.recsys.synthetic import FAST_SGD, generate_ratings
from tests.synthetic import fit_pipeline, make_corpus, run_job

RATINGS, USERS = generate_ratings()
SETTINGS = {"item_bias": FAST_SGD, "mf": FAST_SGD, "mfua": FAST_SGD, "bayes_mfua": ["model.factors=3"]}


def make_corpus_with_attributes(frame, user_table=USERS):
    data = make_corpus(frame)
    data.source.attributes = as_attributes(user_table, "people")
    return data


def fit_model(model, frame=RATINGS, *overrides):
    return fit_pipeline(
        make_corpus_with_attributes(frame.drop(columns="text")), f"model={model}", *SETTINGS[model], *overrides
    )


def run_rating(model, frame, *overrides):
    frame.to_csv("ratings.csv", index=False)
    USERS.to_csv("people.csv", index=False)
    return run_job("dataset.path=ratings.csv", f"model={model}", "task.max_folds=1", *SETTINGS[model], *overrides)[
        "metrics"
    ]


@pytest.mark.parametrize(
    ("model", "overrides"),
    [("mfua", []), ("mfua", ["model.components=2"]), ("mfua", ["model.attribute_solver=sgd"]), ("bayes_mfua", [])],
)
def test_demographics_serve_new_users(model, overrides):
    metrics = run_rating(
        model, RATINGS.drop(columns="text"), "dataset.attributes_path=people.csv", "task.given=0", *overrides
    )
    baseline = run_job("dataset.path=ratings.csv", "model=item_bias", "task.max_folds=1", "task.given=0")
    assert metrics["rmse"] < 0.7 < 0.9 < baseline["metrics"]["rmse"]


@pytest.mark.parametrize(
    "nested", [[], ["attributes=kdgea", "attributes.encoder=lsa", "attributes.encoder.dimensions=2"]]
)
def test_texts_serve_users_who_have_rated_nothing(nested):
    posts = RATINGS.assign(rating=np.nan, item="", text=RATINGS["text"] + " the")  # a copy would be held out too
    metrics = run_rating("mfua", pd.concat([RATINGS, posts]), "task.given=0", *nested)
    assert metrics["rmse"] < 0.75 < 0.9 < metrics["rmse/item_bias"]


@pytest.mark.parametrize("model", ["mfua", "bayes_mfua"])
def test_no_test_review_reaches_training(model, monkeypatch):
    seen, prepare = [], TokenEncoder.prepare
    monkeypatch.setattr(TokenEncoder, "prepare", lambda *call: seen.append(set(call[1].ids)) or prepare(*call))
    settings = ["dataset.path=ratings.csv", f"model={model}", "task.given=1", "task.max_folds=1", "logger=none"]

    def run_and_read_predictions(frame, directory):

        frame.to_csv("ratings.csv", index=False)
        assert main(["run", *settings, *SETTINGS[model], f"output_dir={directory}"]) == 0
        return pd.read_parquet(f"{directory}/predictions.parquet").drop(columns="text")

    first = run_and_read_predictions(RATINGS, "first")
    assert seen and not any(ids & set(first["id"]) for ids in seen)
    leaking_texts = RATINGS["text"].mask((RATINGS.index + 1).isin(first["id"]), "stars" + RATINGS["rating"].astype(str))
    pd.testing.assert_frame_equal(run_and_read_predictions(RATINGS.assign(text=leaking_texts), "second"), first)


def test_the_topic_model_is_not_fitted_when_the_table_is_asked_for(monkeypatch):
    monkeypatch.delattr(TokenEncoder, "fit")
    metrics = run_rating(
        "mfua", RATINGS, "dataset.attributes_path=people.csv", "model.attribute_source=table", "task.given=0"
    )
    assert metrics["rmse"] < 0.7


@pytest.mark.parametrize("model", SETTINGS)
def test_unknown_ids_are_marked_and_a_saved_model_agrees(model):
    pipeline = fit_model(model)
    new_user = pd.DataFrame({"user": ["new"], "Gender": ["m"]})
    query = make_corpus_with_attributes(
        {"user": ["007", "7", "007", "7", "new"], "item": ["item1", "item1", "?", "?", "item1"]}, new_user
    )
    predictions = pipeline.call(Ratings.ratings, query)
    known = "item alone" if model == "item_bias" else "ratings"
    new = "attributes" if "mfua" in model else "unknown user"
    assert list(predictions["basis"]) == [
        known,
        "unknown user",
        f"{known}, unknown item",
        "unknown user, unknown item",
        new,
    ]
    assert predictions["predicted"][3] == pytest.approx(RATINGS["rating"].mean(), abs=0.15)
    save_pipeline(pipeline, Path("model"), {})
    pd.testing.assert_frame_equal(load_pipeline(Path("model"))[0].call(Ratings.ratings, query), predictions)
    assert pipeline.call(Ratings.ratings, query.take(slice(0))).empty
    assert pipeline.call(TopItems.top_items, query.take(slice(0)), 3).empty


@pytest.mark.parametrize("model", ["mf", "bayes_mfua"])
def test_top_items_are_the_best_that_the_user_has_not_rated(model):
    pipeline = fit_model(model, RATINGS, "model.list_by=rating")
    unrated = sorted(set(RATINGS["item"]) - set(RATINGS.query("user == '003'")["item"]))
    top = pipeline.call(TopItems.top_items, make_corpus({"user": ["003", "nobody"]}), 100)
    assert top["author"].value_counts().to_dict() == {"nobody": 30, "003": len(unrated)}
    entry = pipeline.call(Ratings.ratings, make_corpus({"user": "003", "item": unrated}))["predicted"]
    np.testing.assert_allclose(top.query("author == '003'")["predicted"], sorted(entry, reverse=True), atol=1e-6)


def test_bayes_serves_a_new_user_from_their_history_alone():
    user_ratings = RATINGS.query("user == '003'").assign(user="new")
    pipeline = fit_model("bayes_mfua", RATINGS.query("user != '003'"))
    history = make_corpus(user_ratings[:6])
    query = make_corpus(user_ratings[6:])
    before = pipeline.call(Ratings.ratings, query)
    after = pipeline.call(Ratings.ratings, query, history)
    errors = [np.abs(entry["predicted"] - user_ratings["rating"][6:].to_numpy()).mean() for entry in (before, after)]
    assert errors[1] < 0.6 * errors[0]
    assert (after["high"] - after["low"] < before["high"] - before["low"]).all()
    assert not set(pipeline.call(TopItems.top_items, query, 30, history)["item"]) & set(user_ratings["item"][:6])
    known = make_corpus(RATINGS.query("user == '004'"))
    np.testing.assert_allclose(
        *(pipeline.call(Ratings.ratings, known, again)["predicted"] for again in (None, known)), atol=1e-5
    )
    with pytest.raises(UserError, match="bayes_mfua"):
        fit_model("mf").call(Ratings.ratings, query, history)


def test_intervals_cover_what_they_claim():
    assert 85 < run_rating("bayes_mfua", RATINGS.drop(columns="text"), "task.folds=3")["interval_coverage"] < 96


def test_folds_that_train_together_give_the_same_results(monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(
            run_rating("mfua", RATINGS.drop(columns="text"), "dataset.attributes_path=people.csv", "task.max_folds=3")
        )
    assert results[0] == results[1]


@pytest.mark.parametrize("model", ["mfua", "bayes_mfua"])
def test_rescaled_duplicated_and_tiny_data_are_handled(model):
    plain = RATINGS.drop(columns="text")
    assert run_rating(model, plain.assign(rating=20 * plain["rating"]))["rmse"] == pytest.approx(
        20 * run_rating(model, plain)["rmse"], rel=0.01
    )
    assert run_rating(model, pd.concat([plain, plain]))["rmse"] > 0.35  # the noise, which a leaked copy would undercut
    assert np.isfinite(run_rating(model, plain[:3].assign(rating=[1, 2, 3]))["rmse"])


def test_bad_ratings_and_rates_are_rejected(run_failing_command):
    RATINGS.to_csv("ratings.csv", index=False)
    RATINGS.astype(str).assign(rating=lambda rows: rows["rating"].mask(rows.index == 4, "five")).to_csv("bad.csv")
    command = ["run", "model=mf", "logger=none", "task.max_folds=1"]
    assert "row 5" in run_failing_command(*command, "dataset.path=bad.csv")
    assert "model.learning_rate=5" in run_failing_command(*command, "dataset.path=ratings.csv", "model.learning_rate=5")


def test_a_smaller_penalty_must_be_significantly_better():
    user = np.arange(100)
    noise = np.tile([-1.1, 1], 50)
    assert (
        select_multiplier_conservatively(
            {1e4: np.full(100, 2.1), 100: np.full(100, 2), 1: 2 + noise}, user, SelectionConfig()
        )
        == 100
    )
    assert select_multiplier_conservatively({100: np.full(100, 2), 1: 1 + noise}, user, SelectionConfig()) == 1


def test_the_switch_is_where_attributes_stop_reducing_the_error():
    assert select_switch_point(np.array([0, 1, 2, 3, 4]), np.array([0, -1, -1, 1, 1.0]), 10) == 3
    assert select_switch_point(np.array([1]), np.array([-1.0]), 10) == 10
    assert select_switch_point(np.array([30]), np.array([-1.0]), 10) == 31
